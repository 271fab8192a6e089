import type { Plan, Result, RunOptions, TrueupError } from '../../../../src/index.js';
import { codesOf } from '../../oracle/possible.js';
import type { Conditions } from '../../story/story.js';
import type { Process } from '../../world/process.js';
import type { Item, World, Write } from '../../world/world.js';
import { nameIn, select, type Declared, type Origin } from '../source.js';
import { SHARED, type Selection, type Settings } from '../story.js';

export const describe = ({ label, id }: Item) => `${label} (${id})`;

/** A plan that was saved. */
export interface Review {
  readonly plan: Plan;
  readonly text: string;
  readonly selection: Selection;
  /** It read nothing behind the connection. */
  readonly waited: boolean;
  /** Nothing has happened since, but for moves between scopes. */
  fresh: boolean;
}

/** What was seen of one apply or destroy of the stack A, from outside the engine. */
export class Run {
  /** The plan that it made under the lock. */
  plan?: Plan;
  result?: Result;
  error?: TrueupError;
  /** A host answered it before its plan was complete. */
  reachedHost = false;
  /** The world as it was at the start. */
  readonly before: readonly Item[];
  /** The world's log while it ran, with other writers' lines. */
  readonly log: Write[] = [];
  /** The tasks for which it called the function of `generated`. */
  readonly generated = new Set<string>();
  readonly options: RunOptions;
  /** The tasks that it is asked for, and those that they need. */
  readonly included: readonly Declared[];
  readonly isPartial: boolean;

  constructor(
    readonly world: World,
    readonly process: Process,
    readonly tasks: readonly Declared[],
    readonly settings: Settings,
    selection: Selection,
    readonly conditions: Conditions,
    readonly review?: Review,
  ) {
    this.before = world.items;
    const selected = select(tasks, selection);
    this.options = selected.options;
    this.included = selected.included;
    this.isPartial = selected.isPartial;
  }

  get writes(): Write[] {
    return this.log.filter(({ by }) => by === 'A');
  }

  get meddled(): boolean {
    return this.log.some(({ by }) => by !== 'A');
  }

  /** No fault struck, and nobody else wrote. */
  get calm(): boolean {
    return this.process.struck.size === 0;
  }

  get codes(): string[] {
    return [...new Set(codesOf(this.error))];
  }

  /** Nothing kept it from recording what it did. */
  get recordedAll(): boolean {
    const { struck } = this.process;
    return !struck.has('crash') && !struck.has('storeFails') && !struck.has('lockBroken');
  }

  get succeeded(): boolean {
    return this.recordedAll && !!this.result && !this.error;
  }

  /** The stack has a connection, and the plan that counts was made without it. */
  get waited(): boolean {
    const hasHost = this.tasks.some(({ type }) => type === 'machine' || type === 'daemon');
    return hasHost && (!this.reachedHost || !!this.review?.waited);
  }

  /** Its own plan, and the reviewed one. */
  get plans(): Plan[] {
    return [this.plan, this.review?.plan].filter((one) => one !== undefined);
  }

  task(name: string | undefined): Declared | undefined {
    return this.tasks.find((task) => task.name === name);
  }

  /** The task whose hook made a write, if it is still declared. */
  writer({ task }: Write): Declared | undefined {
    return this.task(nameIn(task!));
  }

  /** Of the objects that stand side by side in a replacement, the one in the declared zone. */
  objectOf(task: Declared, items: readonly Item[] = this.world.items): Item | undefined {
    const parent = task.host && this.objectOf(task.host, items)?.id;
    const all = items.filter((item) => item.label === task.name && item.parent === parent);
    return all.findLast(({ zone }) => zone === task.zone) ?? all.at(-1);
  }

  /** What the world has where a value comes from. */
  valueAt({ task, field }: Origin, items: readonly Item[] = this.world.items): string | undefined {
    return (task ? this.objectOf(task, items) : items.find(({ label }) => label === SHARED))?.[
      field
    ];
  }
}
