import type { Data } from '../../core/objects.js';
import { LocalInventory } from '../../inventory/local-inventory.js';
import { loadPack, PACK_DESCRIPTORS, type ComponentDescriptor } from '../../model/packs.js';

/** A component is what a stack file configures with a `type` and `options`. */
export type ComponentKind = 'connection' | 'inventory';

export type ComponentClass = new (options: Data) => object;

/** A connection class or an inventory store that a file can use without an import. */
export interface BuiltInComponent {
  readonly options: ComponentDescriptor['options'];
  load(): Promise<ComponentClass>;
}

/** A `LocalInventory` whose constructor takes one options object, like every other component. */
class Local extends LocalInventory {
  constructor({ dir, ...options }: Data) {
    super(dir as string, options);
  }
}

function fromPacks(section: 'connections' | 'inventories'): [string, BuiltInComponent][] {
  return PACK_DESCRIPTORS.flatMap((pack) =>
    Object.entries(pack[section] ?? {}).map(([type, component]): [string, BuiltInComponent] => [
      type,
      {
        options: component.options,
        load: async () => (await loadPack(pack.name))[component.export] as ComponentClass,
      },
    ]),
  );
}

/** By their `type` in a stack file. */
export const BUILT_IN: Readonly<Record<ComponentKind, ReadonlyMap<string, BuiltInComponent>>> = {
  connection: new Map(fromPacks('connections')),
  inventory: new Map([
    ['local', { options: { dir: 'path', lockExpiry: 'duration' }, load: async () => Local }],
    ...fromPacks('inventories'),
  ]),
};

/** A component as a file declares it. Secrets in its options are still wrapped as secrets. */
export interface ComponentConfig {
  readonly type: string;
  readonly options: Data;
}

/** How `$outputOf` named a stack. Paths are absolute, and secrets in `vars` are still wrapped. */
export interface OtherStackFile {
  readonly file: string;
  readonly varFiles: readonly string[];
  /** `pathFrom` is the folder at which a value starts, if it is used as a relative path. */
  readonly vars: readonly { name: string; value: unknown; pathFrom: string | undefined }[];
}

/** Shared by all copies of the library, since one may read a stack and another write it. */
function shared<T>(name: string): WeakMap<object, T> {
  const store = globalThis as Record<symbol, WeakMap<object, T> | undefined>;
  return (store[Symbol.for(name)] ??= new WeakMap());
}

/** What was read from a file, kept so that it can be written again. */
export const componentConfigs = shared<ComponentConfig>('trueup.descriptions');
export const importsOfStack = shared<readonly string[]>('trueup.imports');
export const policyModulesOfStack = shared<readonly string[]>('trueup.policyModules');
export const otherStackFiles = shared<OtherStackFile>('trueup.otherStackFiles');
