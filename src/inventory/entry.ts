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
  /**
   * Why the stack may delete the object. Missing for one that it only found, which is never pruned.
   */
  readonly owned?: 'created' | 'adopted' | undefined;
  readonly protect?: true | undefined;
  /** The managed paths: the fields and map keys that the stack set. */
  readonly paths?: readonly string[] | undefined;
  /** The paths at which the object holds a secret. */
  readonly secrets?: readonly string[] | undefined;
  /** A write to the object was begun, and has not been verified. */
  readonly unsettled?: true | undefined;
  /** The idempotency token of a creation that may or may not have happened. */
  readonly creating?: string | undefined;
  /** The slot of the object that this one replaces, until this one is verified. */
  readonly replaces?: number | undefined;
  /** The object's replacement exists, and the object has yet to be deleted. */
  readonly replaced?: true | undefined;
}

export interface StoredTarget {
  readonly id: string;
  readonly label: string;
}

/** One line of an inventory: changes that take effect together. Null removes a key. */
export interface Patch {
  readonly put?: readonly InventoryEntry[];
  readonly drop?: readonly number[];
  /** By connection: the system that it reached. */
  readonly targets?: Readonly<Record<string, StoredTarget | null>>;
  /** By task key: the tasks whose change it has yet to be refreshed for. */
  readonly owed?: Readonly<Record<string, readonly string[] | null>>;
  /** By task type: the module that defines it. */
  readonly modules?: Readonly<Record<string, string | null>>;
}
