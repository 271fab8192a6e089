import { keyOf, kindOf, KINDS, type Kind } from '../world/kinds.js';
import { addressOf } from '../world/world.js';
import type { Edit, Props, Scope } from './story.js';

/** A task as one run has it. */
export interface Declared extends Omit<Props, 'parent' | 'link' | 'after'> {
  readonly name: string;
  readonly key: string;
  readonly kind: Kind;
  /** Undefined for a kind without labels. */
  readonly address: string | undefined;
  readonly parent?: Declared;
  readonly link?: Declared;
  readonly after: readonly Declared[];
  /** False if `target` or `exclude` leaves it out, or this run ignores it. */
  included: boolean;
}

export const onlyReads = ({ lifecycle }: Declared) => lifecycle?.startsWith('Exists') ?? false;

/** Whether the run may write the task's object. */
export const isWritten = (task: Declared) => task.included && !onlyReads(task);

export const dependenciesOf = ({ parent, link, after }: Declared): Declared[] =>
  [parent, link, ...after].filter((one) => one !== undefined);

/** The task, and all that a run of it needs. An absent one needs the absent tasks that refer to it. */
function neededFor(task: Declared, all: readonly Declared[]): Declared[] {
  const needed = new Set([task]);
  for (const one of needed) {
    const users = one.absent
      ? all.filter(({ parent, link }) => parent === one || link === one)
      : [];
    for (const other of [...dependenciesOf(one), ...users]) needed.add(other);
  }
  return [...needed];
}

const ORDER = Object.keys(KINDS);
const byKind = (a: string, b: string) =>
  ORDER.indexOf(kindOf(a)) - ORDER.indexOf(kindOf(b)) || (a < b ? -1 : 1);

/** The source code of one stack, as it is edited. */
export class Source {
  tasks: Readonly<Record<string, Props>> = {};
  #lastRun = this.tasks;
  #runBefore = this.tasks;

  edit(edit: Edit): void {
    if (edit.type === 'revert') return void (this.tasks = this.#runBefore);
    const { [edit.name]: old, ...others } = this.tasks;
    if (edit.type === 'drop') this.tasks = others;
    else if (edit.type === 'declare') {
      const props = Object.entries({ ...old, ...edit.props }).filter(([, one]) => one !== null);
      this.tasks = { ...others, [edit.name]: Object.fromEntries(props) };
    } else if (old && !others[edit.to]) {
      const follow = (props: Props) =>
        Object.fromEntries(
          Object.entries(props).map(([key, one]) => [
            key,
            one === edit.name && key !== 'renamedFrom' ? edit.to : one,
          ]),
        );
      const renamedFrom = edit.told ? edit.name : undefined;
      this.tasks = {
        ...Object.fromEntries(Object.entries(others).map(([name, one]) => [name, follow(one)])),
        [edit.to]: { label: edit.name.slice(-1), ...old, renamedFrom },
      };
    }
  }

  /** Notes that this version is run, so that a revert goes back to the one before. */
  commit(): void {
    if (this.tasks !== this.#lastRun)
      [this.#runBefore, this.#lastRun] = [this.#lastRun, this.tasks];
  }

  /** The tasks, dependencies first, less what would make the stack invalid in itself. */
  resolve({ target, exclude, skip }: Scope = {}): Declared[] {
    const done = new Map<string | undefined, Declared>();
    for (const name of Object.keys(this.tasks).sort(byKind)) {
      const task = this.#declare(name, done);
      if (task) done.set(name, task);
    }
    const tasks = [...done.values()];
    const wanted = done.has(target) ? neededFor(done.get(target)!, tasks) : tasks;
    for (const task of tasks) {
      const excluded = exclude && neededFor(task, tasks).some(({ name }) => name === exclude);
      if (excluded || !wanted.includes(task) || task.name === skip) task.included = false;
    }
    return tasks;
  }

  #declare(name: string, done: Map<string | undefined, Declared>): Declared | undefined {
    const props = this.tasks[name];
    const kind = kindOf(name);
    const traits = KINDS[kind];
    const label = traits.nameless ? undefined : (props.label ?? name.slice(-1));
    const absent = props.absent || (traits.scoped && done.get(props.parent)?.absent) || undefined;
    const usable = (other?: Declared) => (other?.absent && !absent ? undefined : other);
    const parent = usable(done.get(props.parent));
    if (traits.scoped && !parent) return undefined;
    const shippers = [...done.values()].filter(
      (one) => KINDS[one.kind].ships === kind && one.label === label && !one.absent,
    );
    return {
      value: 'v1',
      zone: 'z1',
      ...props,
      ...(absent && { adopt: undefined, protect: props.protect ? undefined : props.protect }),
      ...(props.replace && !traits.nameless && { replace: 'deleteFirst' }),
      renamedFrom: this.tasks[props.renamedFrom ?? ''] ? undefined : props.renamedFrom,
      name,
      key: keyOf(name),
      kind,
      label,
      address: label && addressOf({ kind, label, parent: parent?.label }),
      absent,
      parent,
      link: usable(done.get(props.link)),
      after: [usable(done.get(props.after)) ?? [], shippers].flat(),
      included: props.lifecycle !== 'Ignore',
    };
  }
}
