import type { Data } from '../../core/objects.js';
import { LocalInventory } from '../../inventory/local-inventory.js';
import { loadPack } from '../../model/packs.js';
import type { Maker } from '../read/imports.js';

export type Role = 'connection' | 'inventory';

/** `connection` is the name of one of the stack's connections. */
export type OptionKind = 'text' | 'path' | 'duration' | 'connection';

/** A built-in connection or inventory store. */
export interface BuiltIn {
  readonly options: Readonly<Record<string, OptionKind>>;
  load(): Promise<Maker>;
}

const from = (pack: string, name: string) => async (): Promise<Maker> =>
  (await loadPack(pack))[name] as Maker;

const AWS = { region: 'text', profile: 'text', endpoint: 'text', account: 'text' } as const;

/** Takes its folder among its options, as the other stores do. */
class Local extends LocalInventory {
  constructor({ dir, ...options }: Data) {
    super(dir as string, options);
  }
}

export const BUILT_IN: Readonly<Record<Role, ReadonlyMap<string, BuiltIn>>> = {
  connection: new Map<string, BuiltIn>([
    ['host', { options: { root: 'path' }, load: from('host', 'Host') }],
    [
      'kubernetes',
      {
        options: { kubeconfig: 'path', context: 'text', namespace: 'text' },
        load: from('kubernetes', 'Kubernetes'),
      },
    ],
    ['aws', { options: { ...AWS, consistencyWindow: 'duration' }, load: from('aws', 'Aws') }],
  ]),
  inventory: new Map<string, BuiltIn>([
    ['local', { options: { dir: 'path', lockExpiry: 'duration' }, load: async () => Local }],
    [
      'kubernetes',
      {
        options: { connection: 'connection', namespace: 'text' },
        load: from('kubernetes', 'KubernetesInventory'),
      },
    ],
    [
      's3',
      {
        options: { bucket: 'text', prefix: 'text', lockExpiry: 'duration', ...AWS },
        load: from('aws', 'S3Inventory'),
      },
    ],
  ]),
};

/** A connection or a store as a file declares it. Secrets in its options are still marked. */
export interface Described {
  readonly type: string;
  readonly options: Data;
}

/** Shared by all copies of the library, since one may read a stack and another write it. */
function shared<T>(name: string): WeakMap<object, T> {
  const store = globalThis as Record<symbol, WeakMap<object, T> | undefined>;
  return (store[Symbol.for(name)] ??= new WeakMap());
}

/** What was read from a file, kept so that it can be written again. */
export const descriptions = shared<Described>('trueup.descriptions');
export const importsOfStack = shared<readonly string[]>('trueup.imports');
