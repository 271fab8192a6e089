// Whether a plan has to allow for accounts that do not exist yet.
import { Task, type Context, type TaskLookup } from '../../../src/index.js';

/** Set on a declared task. Hooks run on a copy, which gets it too, but cannot see the stack. */
const ACCOUNTS_ARE_FIXED = Symbol('accounts are fixed');

const makersByStack = new WeakMap<readonly Task[], readonly Task[]>();

/** Whether a task has side effects, or may write an account file by its name or its `path`. */
function mayMakeAccounts(task: Task): boolean {
  if ((task.constructor as typeof Task).sideEffects !== false) return true;
  const { path = task.name } = task as { path?: unknown };
  return typeof path !== 'string' || /^\/etc(\/(passwd|group|nsswitch\.conf))?\/?$/.test(path);
}

/** For `findDependencies`: notes whether another task of the stack could create an account. */
export function noteAccountMakers(stack: TaskLookup, task: Task): void {
  const all = stack.all(Task);
  let makers = makersByStack.get(all);
  if (!makers) makersByStack.set(all, (makers = all.filter(mayMakeAccounts)));
  Object.assign(task, { [ACCOUNTS_ARE_FIXED]: makers.every((one) => one === task) });
}

/** Whether an account that is missing now may exist when the task is written. */
export const mayGainAccounts = (ctx: Context, task: Task, followsWrite: boolean): boolean =>
  ctx.provisional && followsWrite && Reflect.get(task, ACCOUNTS_ARE_FIXED) !== true;
