import {
  generated,
  interpolate,
  output,
  outputOf,
  policy,
  randomPassword,
  Stack,
  type ConnectionHandle,
  type Policy,
  type Scope,
} from '../../../src/index.js';
import { Random } from '../random.js';
import type { Process } from '../world/process.js';
import { Api } from '../world/task-types.js';
import type { Item } from '../world/world.js';
import { derive, neededFor, taskNameOf, type Declared, type FieldName } from './source.js';
import { isHost, isMarked, SHARED, type PolicyName, type Settings } from './story.js';
import { Inside, TYPES } from './task-types.js';

/** What the code of a stack reaches. */
export interface Surroundings {
  readonly process: Process;
  /** Has the inventory of the stack B. */
  readonly other: Process;
  /** The function of `generated`, for the task of this name. */
  generate(name: string): string;
  /** Something is sent to this host. */
  onCall(host: Item): void;
}

export const TAGS = { left: '1', right: '2' };

/** What the world holds for a declared password. */
export const passwordFrom = (text: string | undefined) => `hush-password-${text}`;

const POLICIES: Record<PolicyName, Policy> = {
  noBadValue: policy('noBadValue', (review) => {
    for (const task of Object.values(TYPES).flatMap((Class): any[] => review.all(Class)))
      if (task.value === 'bad') review.deny(task, 'its value is bad');
  }),
  noRowUpdate: policy('noRowUpdate', (review) => {
    for (const step of review.steps)
      if (step.task.startsWith('sim.row/') && step.action === 'update')
        review.deny(step, 'rows never change');
  }),
  noEntryDeletion: policy('noEntryDeletion', (review) => {
    for (const step of review.steps)
      if (step.task.startsWith('sim.entry/') && ['delete', 'replace'].includes(step.action))
        review.deny(step, 'entries stay');
  }),
};

export function buildOtherStack(around: Surroundings, value = 'v1'): Stack {
  const connections = [new Api(around.process)];
  const stack = new Stack('B', { connections, inventory: around.other.store });
  const note = generated(() => around.generate(SHARED));
  const shared: any = stack.add(TYPES.entry, SHARED, { label: SHARED, value, note });
  for (const field of ['value', 'note']) stack.output(field, output(shared, field));
  return stack;
}

const defined = (all: object) =>
  Object.fromEntries(Object.entries(all).filter(([, one]) => one !== undefined));

/** The same tasks, with no scopes. */
export const flatten = (tasks: readonly Declared[]): Declared[] =>
  tasks.map((task) => ({
    ...task,
    ...{ scope: undefined, split: undefined, seenBy: undefined, inherits: undefined },
  }));

export const buildStack = (tasks: readonly Declared[], settings: Settings, around: Surroundings) =>
  new StackBuilder(settings, around).addAll(tasks);

class StackBuilder {
  readonly #stack: Stack;
  readonly #random: Random;
  readonly #added = new Map<string | undefined, any>();
  #other: Stack | undefined;
  #connection: ConnectionHandle | undefined;

  constructor(
    { policy, order = 0 }: Settings,
    private readonly around: Surroundings,
  ) {
    const { process } = around;
    this.#random = new Random(order);
    this.#stack = new Stack('A', {
      connections: [new Api(process)],
      inventory: process.store,
      policies: policy ? [POLICIES[policy]] : [],
    });
  }

  /** In any order that has each task after those that it refers to. */
  addAll(tasks: readonly Declared[]): Stack {
    const isDue = (task: Declared) =>
      neededFor([task], []).every((one) => (one.name === task.name) !== this.#added.has(one.name));
    for (let left = tasks.length; left > 0; left--) {
      const task = this.#random.pick(tasks.filter(isDue));
      this.#added.set(task.name, task.lookup ? this.#lookUp(task, task.scope) : this.#add(task));
      if (task.seenBy) this.#lookUp(task, task.seenBy);
      if (isHost(task.name)) this.#connect(task);
    }
    return this.#stack;
  }

  #scope(path: string | undefined): Scope {
    return (path?.split('/') ?? []).reduce<Scope>((scope, name) => scope.scope(name), this.#stack);
  }

  #valueOf(task: Declared, field: FieldName): unknown {
    const [text, origin] = [task[field], task.takes[field]];
    if (text === 'random') return randomPassword();
    if (text === 'generated') return generated(() => this.around.generate(task.name));
    if (!origin) return field === 'password' ? text && passwordFrom(text) : text;
    const taken: any = origin.task
      ? output(this.#added.get(origin.task.name), origin.field)
      : outputOf((this.#other ??= buildOtherStack(this.around)), origin.field);
    if (field === 'value' && task.derived) return taken.map(derive);
    return field === 'password' ? interpolate`hush-password-${taken}` : taken;
  }

  #reach(task: Declared) {
    const after = this.#added.get(task.after?.name);
    return defined({ connection: task.host && this.#connection, after, timeout: '10s' });
  }

  #lookUp(task: Declared, path: string | undefined) {
    const note = task.lookup && this.#valueOf(task, 'note');
    const props = defined({ label: task.name, note });
    return this.#scope(path).lookup(TYPES[task.type], taskNameOf(task), props, this.#reach(task));
  }

  #add(task: Declared) {
    const { name, absent, zone, protect, split } = task;
    const label = isMarked(name) ? undefined : name;
    const replace = task.createFirst ? 'createFirst' : 'deleteFirst';
    const own = defined({ absent, renamedFrom: task.renamed === 'told' ? name : undefined });
    const declare = (path: string | undefined, props: object, more: object) => {
      const options = defined({ ...this.#reach(task), ...(!absent && { replace }), ...more });
      const scope = task.inherits ? this.#scope(path).scope(name, options) : this.#scope(path);
      const given = task.inherits ? own : { ...options, ...own };
      return scope.add(TYPES[task.type], taskNameOf(task), defined({ label, ...props }), given);
    };
    const left = { zone, note: this.#valueOf(task, 'note'), running: isHost(name) || undefined };
    const right = {
      value: this.#valueOf(task, 'value'),
      password: this.#valueOf(task, 'password'),
    };
    if (!split) return declare(task.scope, { ...left, ...right, tags: TAGS }, { protect });
    // One half is enough to protect it or to give it a dependency, and it takes both to lift protection.
    const alike = {
      zone,
      note: task.note === 'generated' ? undefined : this.#valueOf(task, 'note'),
    };
    const halves = [
      () =>
        declare(task.scope, { ...left, tags: { left: TAGS.left } }, { protect, after: undefined }),
      () =>
        declare(
          split,
          { ...right, ...alike, tags: { right: TAGS.right } },
          { protect: protect ? undefined : protect },
        ),
    ];
    if (this.#random.chance(0.5)) halves.reverse();
    return this.#random.pick(halves.map((half) => half()));
  }

  #connect(task: Declared): void {
    const host = this.#added.get(task.name);
    const { process, onCall } = this.around;
    const options = {
      name: 'db',
      host: task.type === 'machine' ? output(host, 'id') : task.name,
      password: task.note && output(host, 'note'),
      process: () => process,
      onCall,
    };
    this.#connection = this.#stack.connect(Inside, defined(options) as any, { after: host });
  }
}
