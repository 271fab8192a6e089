import { interpolate, secret, Stack, type RunOptions, type Task } from '../../../src/index.js';
import type { Process } from '../world/process.js';
import { Api, TYPES } from '../world/task-types.js';
import type { Declared } from './source.js';
import type { Scope } from './story.js';

/** What the world holds once a task's `note` and `password` are written. */
export const textsOf = ({ note, secretNote, password }: Declared, planted: string) => ({
  note: secretNote ? `${note ?? 'n1'} ${planted}` : note,
  password: password && `hush-password-${password}`,
});

/** `planted` is the secret that goes into notes. */
export function buildStack(
  name: string,
  tasks: readonly Declared[],
  process: Process,
  planted: string,
): Stack {
  const stack = new Stack(name, { connections: [new Api(process)], inventory: process.store });
  const added = new Map<Declared | undefined, Task>();
  const defined = (all: object) =>
    Object.fromEntries(Object.entries(all).filter(([, one]) => one !== undefined));
  for (const task of tasks) {
    const { label, value, zone, port, protect, adopt, absent, replace, lifecycle, renamedFrom } =
      task;
    const props = {
      label,
      value,
      zone,
      port,
      parent: added.get(task.parent),
      link: added.get(task.link),
      ...textsOf(task, planted),
      ...(task.secretNote && { note: interpolate`${task.note ?? 'n1'} ${secret(planted)}` }),
    };
    const options = {
      protect,
      adopt,
      absent,
      replace,
      lifecycle,
      renamedFrom,
      after: task.after.map((one) => added.get(one)),
      ignore: task.ignore && [task.ignore],
      timeout: '2s',
    };
    added.set(task, stack.add(TYPES[task.kind], task.name, defined(props), defined(options)));
  }
  return stack;
}

/** A pattern that matches nothing is an error, so names of tasks that are not there are left out. */
export function optionsFor(scope: Scope, tasks: readonly Declared[]): RunOptions {
  const keyOf = (name?: string) => tasks.find((task) => task.name === name)?.key;
  const skipped = keyOf(scope.skip);
  return {
    prune: scope.prune,
    destroy: scope.destroy,
    target: keyOf(scope.target),
    exclude: keyOf(scope.exclude),
    lifecycles: skipped ? { [skipped]: 'Ignore' } : undefined,
  };
}
