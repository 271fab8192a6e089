import type { KIND } from './brands.js';
import type { Data } from './objects.js';

export type Constructor<T = object> = abstract new (...args: never[]) => T;

/** What a field means to a run. All but `id` and `once` also work inside `t.object`, at any depth. */
export interface FieldOptions {
  /** Must be given. */
  readonly required?: boolean;
  /**
   * With the connection, these fields name the real object. The default is the task's name. `ifSet` is
   * for one last field that a type gains later: while it is nil, the identity is as it was stored.
   * `name` is for the field that holds the object's own name, which defaults to the task's. It implies
   * `uniqueName`, and lets tasks of different names declare namesakes in different places.
   */
  readonly identity?: boolean | 'ifSet' | 'name';
  /** Assigned by the system. Set it to point at an existing object, which then must exist. */
  readonly id?: boolean;
  /** Read from the system and never compared. */
  readonly output?: boolean;
  /**
   * An output that only the creation returns. The tasks that take it are written in that run, and
   * left alone afterwards. It implies `output`.
   */
  readonly once?: boolean;
  /** A change needs replacement. */
  readonly immutable?: boolean;
  /** Applied at creation; don't care afterwards. */
  readonly createOnly?: boolean;
  /**
   * Cannot be read back. It is sent at creation, after a write to a task that it takes from, when
   * `TRUEUP_KEY` shows a change, and when the sibling field that is named here, if one is, changes.
   */
  readonly writeOnly?: string | true;
  /** Steers the task; never read back or compared. */
  readonly setting?: boolean;
  /** Compared, but left out of the fingerprint. */
  readonly dynamic?: boolean;
  /** Neither side's value is ever shown or stored. */
  readonly secret?: boolean;
}

export interface Field extends FieldOptions {
  readonly type: FieldType;
}

export interface NamedField extends Field {
  readonly name: string;
}

/** The fields of a class or of a `t.object`. */
export interface FieldTable {
  readonly fields: readonly NamedField[];
  readonly byName: ReadonlyMap<string, NamedField>;
  /** The values that field initialisers give. */
  defaults(): Readonly<Data>;
}

interface Described<K extends string> {
  readonly [KIND]: 'type';
  readonly kind: K;
  /** As it is written, without `t.`. */
  readonly name: string;
}

/** A value with no parts, which may have several spellings. */
export interface ScalarType<Canonical = unknown> extends Described<'scalar'> {
  /** The one spelling that equal values share. Throws what was expected if `value` is invalid. */
  canonical(value: unknown): Canonical;
  /** @internal Refuses a declared value that is valid but almost surely a mistake. */
  check?(value: unknown): void;
  /** @internal Whether plans show the canonical form rather than the value as written. */
  readonly showCanonical?: boolean;
  /** @internal What its text looks like in a stack file, if that is not what its name says. */
  readonly pattern?: string;
  /** @internal Made by `t.custom`, so the errors of `canonical` are its author's. */
  readonly custom?: boolean;
  /** @internal The author of a `t.custom` says that no valid value is a secret. */
  readonly neverSecret?: boolean;
  /** @internal The value that stands for this text, in a type whose values are encoded. */
  readonly fromText?: (text: string) => unknown;
  /** @internal The values of a `t.enum`. */
  readonly choices?: readonly (string | number | boolean)[];
}

export interface RefType extends Described<'ref'> {
  /** @internal Missing for a reference in an untyped field. */
  readonly target?: () => Constructor;
}

export interface ListType extends Described<'list' | 'set'> {
  /** @internal */
  readonly of: Field;
}

export interface KeyedType extends Described<'keyed'> {
  /** @internal */
  readonly key: readonly string[];
  /** @internal */
  readonly of: Field;
  /** @internal */
  readonly merge: boolean;
}

export interface MapType extends Described<'map'> {
  /** @internal */
  readonly of: Field;
  /** @internal */
  readonly merge: boolean;
  /**
   * @internal An object of `t.partialJson`: it must be present, and no undeclared key ever counts.
   */
  readonly open: boolean;
  /** @internal */
  ignores(key: string): boolean;
}

export interface ObjectType extends Described<'object'> {
  /** @internal */
  table(): FieldTable;
}

export type LeafType = ScalarType | RefType | Described<'resource'> | Described<'json'>;
export type ContainerType = ListType | KeyedType | MapType | ObjectType;

/** A type that fixes how a value is walked. For the other types, the value decides. */
export type ConcreteType = LeafType | ContainerType;

/** One of the `t.*` types. Treat it as opaque. */
export type FieldType = ConcreteType | Described<'any'> | Described<'partialJson'>;
