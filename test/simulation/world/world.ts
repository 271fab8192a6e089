import type { Installation } from '../../../src/index.js';
import { KINDS, type Kind } from './kinds.js';

/** The two installations. */
export type Who = 'A' | 'B';

export interface Marker extends Installation {
  readonly task: string;
}

export interface Values {
  readonly label?: string;
  readonly parent?: string;
  readonly link?: string;
  readonly value?: string;
  readonly zone?: string;
  readonly port?: number;
  /** An ordinary field, which may be given a secret. */
  readonly note?: string;
  /** A field that its type marks as secret. */
  readonly password?: string;
  readonly marker?: Marker;
  readonly tags?: Readonly<Record<string, string>>;
  /** A secret that only the creation returns. */
  readonly token?: string;
  readonly running?: boolean;
  /** A host answers from this time on. */
  readonly readyAt?: number;
}

/** One state of an object. Every object has an ID here, also where its type does not show it. */
export interface Item extends Values {
  readonly id: string;
  readonly kind: Kind;
}

export interface Writer {
  readonly by: Who | 'foreigner' | 'package';
  /** The key of the task whose hook made the call. */
  readonly task?: string;
}

/** A line of the world's log. `overwrite` is a creation that found an object in its place. */
export interface Write extends Writer {
  readonly op: 'create' | 'overwrite' | 'update' | 'mark' | 'delete';
  /** As it is afterwards or, for a deletion, as it was. */
  readonly item: Item;
  readonly before?: Item;
  /** The container whose deletion took this object along. */
  readonly along?: Item;
}

/** What the world answers to a call that it cannot carry out. */
export class Refusal extends Error {
  constructor(
    readonly code: 'Exists' | 'NotFound' | 'InUse' | 'PortTaken',
    readonly culprit?: Item,
  ) {
    super(culprit ? `${code}: ${describeItem(culprit)}` : code);
  }
}

/** Where an object with a label is. A later object may have the same address. */
export const addressOf = ({ kind, label, parent }: Values & { kind: Kind }): string =>
  KINDS[kind].scoped ? `${kind} ${parent}/${label}` : `${kind} ${label}`;

/** What a reference to the object holds. */
export const referenceTo = (item: Item) => (KINDS[item.kind].id ? item.id : item.label);

export const describeItem = (item: Item): string =>
  `${KINDS[item.kind].nameless ? item.kind : addressOf(item)} (${item.id})`;

export const refersTo = (user: Item, field: 'parent' | 'link', item: Item): boolean =>
  KINDS[user.kind][field] === item.kind && user[field] === referenceTo(item);

/** The system that both stacks and the foreigner write to. It knows nothing of the engine. */
export class World {
  readonly #items = new Map<string, Item>();
  /** The IDs of objects that do not get ready. */
  readonly stuck = new Set<string>();
  #lastId = 0;

  /** `onWrite` hears of a deletion just before it, and of any other write just after. */
  constructor(private readonly onWrite: (write: Write) => void) {}

  get items(): Item[] {
    return [...this.#items.values()];
  }

  get(id: string): Item | undefined {
    return this.#items.get(id);
  }

  at(address: string): Item | undefined {
    return this.items.find((item) => !KINDS[item.kind].nameless && addressOf(item) === address);
  }

  usersOf(item: Item): Item[] {
    return this.items.filter(
      (user) => refersTo(user, 'parent', item) || refersTo(user, 'link', item),
    );
  }

  create(writer: Writer, kind: Kind, values: Values): Item {
    const { nameless, overwrites, ships } = KINDS[kind];
    const there = nameless ? undefined : this.at(addressOf({ ...values, kind }));
    if (there && !overwrites) throw new Refusal('Exists', there);
    if (there) return this.update(writer, there, values, 'overwrite');
    const item = { ...values, kind, id: `id-${this.#lastId + 1}` };
    this.#check(item, values);
    this.#lastId++;
    this.#items.set(item.id, item);
    this.onWrite({ ...writer, op: 'create', item });
    if (ships) this.#ship(ships, values.label);
    return item;
  }

  update(writer: Writer, target: Item | undefined, values: Values, op: Write['op'] = 'update') {
    const before = target && this.get(target.id);
    if (!before) throw new Refusal('NotFound');
    const item = { ...before, ...values };
    this.#check(item, values);
    this.#items.set(item.id, item);
    this.onWrite({ ...writer, op, item, before });
    return item;
  }

  delete(writer: Writer, item: Item, along?: Item): void {
    const { inUse } = KINDS[item.kind];
    const users = inUse ? this.usersOf(item) : [];
    if (inUse === 'blocks' && users.length > 0) throw new Refusal('InUse', users[0]);
    for (const user of users) this.delete(writer, user, item);
    this.onWrite({ ...writer, op: 'delete', item, along });
    this.#items.delete(item.id);
  }

  #ship(kind: Kind, label: string | undefined): void {
    const there = this.at(addressOf({ kind, label }));
    if (there) this.update({ by: 'package' }, there, { value: 'shipped' });
    else this.create({ by: 'package' }, kind, { label, value: 'shipped', zone: 'z1' });
  }

  #check(item: Item, written: Values): void {
    for (const field of ['parent', 'link'] as const) {
      if (written[field] && !this.items.some((other) => refersTo(item, field, other)))
        throw new Refusal('NotFound');
    }
    const holder = this.items.find(({ id, port }) => port && port === item.port && id !== item.id);
    if (holder) throw new Refusal('PortTaken', holder);
  }
}
