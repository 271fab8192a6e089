/** The kinds in stories of ownership. */
export const OWNERSHIP_KINDS = [
  'network',
  'server',
  'volume',
  'queue',
  'package',
  'file',
  'database',
  'schema',
  'index',
] as const;

export type Kind = (typeof OWNERSHIP_KINDS)[number] | 'entry' | 'token' | 'host' | 'row';

export interface Traits {
  /** The system assigns an ID. Otherwise references go by label, and survive a replacement. */
  readonly id?: boolean;
  /** `installation` can be read and rewritten. `stack` is only the stack's name, for `isMarked`. */
  readonly marker?: 'installation' | 'stack';
  /** Has no label, and is found by its marker. Creating it twice makes two. */
  readonly nameless?: boolean;
  /** What the immutable reference points at. */
  readonly parent?: Kind;
  /** The parent is part of the identity. */
  readonly scoped?: boolean;
  /** What the mutable reference points at. */
  readonly link?: Kind;
  /** May hold a port, which no two objects can share. */
  readonly port?: boolean;
  /** While others refer to it, its deletion is refused or takes them along. Else they dangle. */
  readonly inUse?: 'blocks' | 'cascades';
  /** A creation overwrites what is there. Otherwise it fails. */
  readonly overwrites?: boolean;
  /** Creating it also writes the object of this kind that has its label. */
  readonly ships?: Kind;
}

/** Each kind comes after those that it refers to. */
export const KINDS: Readonly<Record<Kind, Traits>> = {
  network: { id: true, marker: 'installation', inUse: 'blocks' },
  server: {
    id: true,
    marker: 'installation',
    nameless: true,
    parent: 'network',
    link: 'server',
    port: true,
  },
  volume: { id: true, marker: 'installation', link: 'network', port: true },
  queue: { marker: 'stack', link: 'server' },
  package: { ships: 'file' },
  file: { link: 'server', port: true, overwrites: true },
  database: { inUse: 'cascades' },
  schema: { parent: 'database', scoped: true },
  index: { id: true, marker: 'installation', parent: 'database' },
  entry: {},
  token: { id: true, nameless: true },
  host: { id: true, nameless: true, inUse: 'cascades' },
  row: { parent: 'host', scoped: true },
};

/** A task's name is its kind and a digit. */
export const kindOf = (name: string) => name.slice(0, -1) as Kind;

export const keyOf = (name: string) => `sim.${kindOf(name)}/${name}`;
