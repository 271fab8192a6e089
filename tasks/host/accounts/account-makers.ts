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

/** The tasks that could create an account. Every caller gets the same array. */
export function accountMakersOf(stack: TaskLookup): readonly Task[] {
  const all = stack.all(Task);
  let makers = makersByStack.get(all);
  if (!makers) makersByStack.set(all, (makers = all.filter(mayMakeAccounts)));
  return makers;
}

const packagesByStack = new WeakMap<readonly Task[], readonly Task[]>();

/** The `Package` tasks that are not absent. Their class lies in a later folder, so a mark tells them. */
export function packagesOf(stack: TaskLookup): readonly Task[] {
  const all = stack.all(Task);
  let packages = packagesByStack.get(all);
  if (!packages) {
    packages = all.filter((one) => 'makesAccounts' in one.constructor && !stack.isAbsent(one));
    packagesByStack.set(all, packages);
  }
  return packages;
}

/** For `findDependencies`: notes whether another task of the stack could create an account. */
export function noteAccountMakers(stack: TaskLookup, task: Task): void {
  const areFixed = accountMakersOf(stack).every((one) => one === task);
  Object.assign(task, { [ACCOUNTS_ARE_FIXED]: areFixed });
}

/** Whether an account that is missing now may exist when the task is written. */
export const mayGainAccounts = (ctx: Context, task: Task, followsWrite: boolean): boolean =>
  ctx.provisional && followsWrite && Reflect.get(task, ACCOUNTS_ARE_FIXED) !== true;
