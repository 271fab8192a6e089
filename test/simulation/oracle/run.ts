import type { OwnershipChange, Plan, Result, TrueupError } from '../../../src/index.js';
import { onlyReads, type Declared } from '../story/source.js';
import type { Conditions, Scope } from '../story/story.js';
import { KINDS, type Kind } from '../world/kinds.js';
import type { Process } from '../world/process.js';
import { addressOf, type Item, type Refusal, type Who, type Write } from '../world/world.js';

/** A breach of the contract. `kind` is the rule and the way in which it was broken. */
export interface Finding {
  readonly kind: `${string}/${string}`;
  readonly text: string;
}

/** A plan that was saved, and what it was made from. */
export interface Review {
  readonly plan: Plan;
  readonly text: string;
  readonly scope: Scope;
  readonly tasks: readonly Declared[];
  readonly world: readonly Item[];
  /** Nothing at all has happened since. */
  fresh: boolean;
}

/** All that the engine can tell an object by: its ID if the type shows one, else its address. */
export const handleOf = (item: Item) => (KINDS[item.kind].id ? item.id : addressOf(item));

const placeOf = (item: Item) => (KINDS[item.kind].nameless ? item.id : addressOf(item));

/** What was seen of one apply or destroy, from outside the engine. */
export class Run {
  /** The plan that it made under the lock. */
  plan?: Plan;
  result?: Result;
  error?: TrueupError;
  /** The world's log while it ran, with other writers' lines. */
  readonly log: Write[] = [];
  readonly refusals: Refusal[] = [];
  /** The objects that its tasks read, as they first did. */
  readonly seen = new Map<string, Item>();
  /** How long the log was at each task's last read since the plan. */
  readonly #readAt = new Map<string | undefined, number>();
  /** The tasks that have sent a create call, and not read since. */
  readonly #creating = new Set<string>();
  /** The IDs of unmarked objects that turned up between a create call and the next read. */
  readonly takenForCreated = new Set<string>();

  constructor(
    readonly who: Who,
    readonly scope: Scope & Conditions,
    readonly tasks: readonly Declared[],
    readonly process: Process,
    /** The world as it was at the start. */
    readonly before: readonly Item[],
    readonly review?: Review,
  ) {}

  get writes(): Write[] {
    return this.log.filter(({ by }) => by === this.who);
  }

  /** No fault struck, and nobody else wrote. */
  get calm(): boolean {
    return this.process.struck.size === 0;
  }

  /** It was refused for its options, before it looked at any task. */
  get neverBegan(): boolean {
    return (this.error as { code?: string } | undefined)?.code === 'INVALID_OPTION';
  }

  /** Nothing kept it from recording what it did. */
  get recordedAll(): boolean {
    const { struck, gotLock } = this.process;
    return (
      gotLock &&
      !this.neverBegan &&
      !struck.has('crash') &&
      !struck.has('storeFails') &&
      !struck.has('lockBroken')
    );
  }

  /** It succeeded, and was not denied a read that a lifecycle may only warn of. */
  get succeeded(): boolean {
    return (
      this.recordedAll && !!this.result && !this.error && !this.process.struck.has('readDenied')
    );
  }

  /** Whether it is to delete what is no longer declared. */
  get prunes(): boolean {
    const { destroy, prune } = this.scope;
    return !!destroy || (!!prune && !this.isPartial && this.tasks.length > 0);
  }

  get isPartial(): boolean {
    return this.tasks.some(({ name }) => name === this.scope.target || name === this.scope.exclude);
  }

  /** A package wrote an object that no update can make as declared, which no plan can know. */
  get shippedTheWrongThing(): boolean {
    return this.log.some(
      ({ by, item }) =>
        by === 'package' &&
        this.tasks.some(
          (task) =>
            task.address === addressOf(item) && (onlyReads(task) || task.zone !== item.zone),
        ),
    );
  }

  /** Two tasks name one object. */
  get hasDuplicates(): boolean {
    const addresses = this.tasks.flatMap(({ address }) => address ?? []);
    return new Set(addresses).size < addresses.length;
  }

  /** A reviewed plan allows only the changes of ownership that it lists, or that a follow-up or a deletion implies. */
  allows(kind: OwnershipChange['kind'], key: string | undefined): boolean {
    if (!this.review) return true;
    const { plan, tasks } = this.review;
    const deletions = plan.steps.filter(({ action }) => action === 'delete');
    const follows = [...plan.followUps, ...deletions].some(({ task }) => task === key);
    if (kind === 'adopt' && follows && tasks.some((task) => task.key === key && task.adopt))
      return true;
    return plan.ownership.some((one) => one.kind === kind && one.task === key);
  }

  creating(task: string, kind: Kind): void {
    if (!KINDS[kind].marker) this.#creating.add(task);
  }

  found(task: string, items: readonly Item[]): void {
    for (const item of this.#creating.delete(task) ? items : [])
      if (this.meddledWith(item, this.#readAt.get(task))) this.takenForCreated.add(item.id);
    if (this.plan) this.#readAt.set(task, this.log.length);
    for (const item of items) if (!this.seen.has(item.id)) this.seen.set(item.id, item);
  }

  /** Whether somebody else wrote this object, or one in its place, since that line of the log. */
  meddledWith(item: Item, since = 0): boolean {
    return this.log
      .slice(since)
      .some((one) => one.by !== this.who && placeOf(one.item) === placeOf(item));
  }

  /** Whether the task read again after the plan, and another writer came between that and its write. */
  lostRace({ task, item, along }: Write): boolean {
    const readAt = this.#readAt.get(task);
    return readAt !== undefined && this.meddledWith(along ?? item, readAt);
  }
}
