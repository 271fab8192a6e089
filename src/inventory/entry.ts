/** Enough to find an object again: all that is stored of a task's values. */
export interface StoredTask {
  readonly type: string;
  readonly name: string;
  /** The identity fields by path, as they were declared. Missing where the name is the identity. */
  readonly identity?: Readonly<Record<string, StoredValue>> | undefined;
  readonly id?: string | number | undefined;
}

export type StoredValue = string | number | boolean | StoredTask;

/** What a stack knows about one object and cannot read back from it. */
export interface InventoryEntry extends StoredTask {
  /**
   * The entry's number. A task's key cannot serve, since tasks are renamed and objects replaced.
   */
  readonly slot: number;
  /** The key of the task that last declared it. */
  readonly task: string;
  /** The identity in canonical form, where there are identity fields. */
  readonly canonical?: readonly string[] | undefined;
  /** What the task's `locate` hook returned. */
  readonly address?: string | undefined;
  readonly connection?: string | undefined;
  /** The connections that it was reached through: keys of `targets`. */
  readonly uses?: readonly string[] | undefined;
  /** The slots of the objects that it depends on. */
  readonly dependsOn?: readonly number[] | undefined;
  /** Those of `dependsOn` that its identity or an immutable field points at. It goes with them. */
  readonly within?: readonly number[] | undefined;
  /** The objects that it lies within, by name. That holds where they have no entry here. */
  readonly liesIn?: readonly ObjectKey[] | undefined;
  /** Those of `dependsOn` that its other fields point at. */
  readonly refersTo?: readonly number[] | undefined;
  /** The slots of the objects that it does not depend on, but is deleted before. */
  readonly follows?: readonly number[] | undefined;
  /** It depends on every object that has one of these names in `holdsUp`. Each stands for a scope. */
  readonly gates?: readonly string[] | undefined;
  readonly holdsUp?: readonly string[] | undefined;
  /**
   * Why the stack may delete the object. Missing for one that it only found, which is never pruned.
   */
  readonly owned?: 'created' | 'adopted' | undefined;
  /** The object's marker was seen to name this very installation. */
  readonly marked?: true | undefined;
  /**
   * The stack has let go of the object, and only adoption takes it back. Such an entry is kept so
   * that a marker does not count, secrets stay masked, and what the object is `within` stays.
   */
  readonly released?: 'forgotten' | 'foreign' | undefined;
  readonly protect?: true | undefined;
  /** The managed paths: the fields and map keys that the stack set. */
  readonly paths?: readonly string[] | undefined;
  /** Those of `paths` that the stack may not have set in this object, since a write is unsettled. */
  readonly doubtful?: readonly string[] | undefined;
  /** The paths at which the object holds a secret. */
  readonly secrets?: readonly string[] | undefined;
  /** For one-off work: a digest of the declaration that has been carried out. */
  readonly receipt?: string | undefined;
  /** By `once` field: a random mark that tells the value which was last made from earlier ones. */
  readonly generations?: Readonly<Record<string, string>> | undefined;
  /** By path: a digest of the generations of the `once` outputs that the object was given there. */
  readonly taken?: Readonly<Record<string, string>> | undefined;
  /** A random mark of the last write to the object, if a `writeOnly` field takes an output from it. */
  readonly revision?: string | undefined;
  /** By path: what is known of the values that the object was given, and that cannot be read back. */
  readonly sent?: Readonly<Record<string, Sent>> | undefined;
  /** A write to the object was begun, and has not been verified. */
  readonly unsettled?: true | undefined;
  /** The idempotency token of a creation that may or may not have happened. */
  readonly creating?: string | undefined;
  /** Digests of what that creation declared, by which its object can be told from a foreign one. */
  readonly expects?: ValueDigests | undefined;
  /** That creation is known to have happened. */
  readonly confirmed?: true | undefined;
  /** Its deletion was begun, so parts of it may be gone. */
  readonly deleting?: true | undefined;
  /** The slot of the object that this one replaces, until this one is verified. */
  readonly replaces?: number | undefined;
  /** The object's replacement exists, and the object has yet to be deleted. */
  readonly replaced?: true | undefined;
}

/** The last write of a `writeOnly` field. */
export interface Sent {
  /** `KEY-ID.SALT.HMAC` of the value, if `TRUEUP_KEY` was set. */
  readonly digest?: string | undefined;
  /** A digest of the revisions of the objects that the value came from. */
  readonly from?: string | undefined;
  /** It was begun, and is not known to have happened. */
  readonly unsettled?: true | undefined;
}

/** What names an object in any inventory. */
export type ObjectKey = Pick<InventoryEntry, 'type' | 'name' | 'canonical' | 'id'>;

/** A value with a digest in place of each leaf. */
export type ValueDigests =
  string | readonly ValueDigests[] | { readonly [key: string]: ValueDigests };

export interface StoredTarget {
  readonly id: string;
  readonly label: string;
  /** What tells the system from others, for a user who sees another ID. */
  readonly traits?: Readonly<Record<string, string>> | undefined;
  /** The stack has begun to make anew what the connection depends on, so another system is expected. */
  readonly mayMove?: true | undefined;
}

/** One line of an inventory: changes that take effect together. Null removes a key. */
export interface Patch {
  readonly put?: readonly InventoryEntry[];
  readonly drop?: readonly number[];
  /** By connection: the system that it reached. */
  readonly targets?: Readonly<Record<string, StoredTarget | null>>;
  /** By task key: the tasks whose change it has yet to be refreshed for. */
  readonly owed?: Readonly<Record<string, readonly string[] | null>>;
  /** By task key: tasks to add to those. */
  readonly alsoOwed?: Readonly<Record<string, readonly string[]>>;
  /** By task type: the module that defines it. */
  readonly modules?: Readonly<Record<string, string | null>>;
}

const MEMBERS: Readonly<Record<keyof InventoryEntry, true>> = {
  slot: true,
  task: true,
  type: true,
  name: true,
  identity: true,
  id: true,
  canonical: true,
  address: true,
  connection: true,
  uses: true,
  dependsOn: true,
  within: true,
  liesIn: true,
  refersTo: true,
  follows: true,
  gates: true,
  holdsUp: true,
  owned: true,
  marked: true,
  released: true,
  protect: true,
  paths: true,
  doubtful: true,
  secrets: true,
  receipt: true,
  generations: true,
  taken: true,
  revision: true,
  sent: true,
  unsettled: true,
  creating: true,
  expects: true,
  confirmed: true,
  deleting: true,
  replaces: true,
  replaced: true,
};

/** The members that a later release has given an entry, if any. */
export function laterMembers(entry: InventoryEntry): object | undefined {
  if (Object.keys(entry).every((key) => Object.hasOwn(MEMBERS, key))) return undefined;
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !Object.hasOwn(MEMBERS, key)));
}

/** A creation that was announced, and of which the inventory cannot say that it happened. */
export const isUnconfirmed = ({ creating, confirmed, id }: InventoryEntry): boolean =>
  creating !== undefined && !confirmed && id === undefined;

/** The managed paths that the stack is known to have set. */
export const settledPaths = ({ paths = [], doubtful }: InventoryEntry): readonly string[] =>
  doubtful ? paths.filter((path) => !doubtful.includes(path)) : paths;

/** Equal for two keys of one object. */
export const textOfKey = ({ type, name, canonical, id }: ObjectKey): string =>
  id === undefined ? `name ${type} ${JSON.stringify(canonical ?? [name])}` : `id ${type} ${id}`;
