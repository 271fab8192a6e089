// The paths that a stack declares, which a recursive task has to leave to their own tasks.
import { Task, type TaskLookup } from '../../../../src/index.js';
import { User } from '../../accounts/user.js';
import { normalizePath } from '../../system/paths.js';
import { UnpackingTask } from '../members.js';
import { PathTask } from '../path-task.js';

export interface DeclaredPath {
  /** As it is declared, or from `declaredBelow`, the real one. */
  readonly path: string;
  /** The path as it is declared. */
  readonly name: string;
  /** The user whose keys it is for. Until `declaredBelow`, `path` then starts at that user's home. */
  readonly user?: { readonly name: string; readonly home?: string | undefined } | undefined;
  readonly absent: boolean;
  /** Whether its task creates it, with any missing parents. */
  readonly creates: boolean;
  /** Whether its task answers for all that is in it. */
  readonly whole: boolean;
  /** Whether its task follows a link at the path. */
  readonly follow: boolean;
  /** What its task answers for. A recursive directory above it decides the rest. */
  readonly decides: Readonly<Record<'owner' | 'group' | 'mode', boolean>>;
}

/** Set on a declared task. Hooks run on a copy, which gets it too, but cannot see the stack. */
const BESIDE = Symbol('declared paths');

/** The paths of a task's stack, if that has a recursive task. */
export const declaredBeside = (task: Task): readonly DeclaredPath[] | undefined =>
  Reflect.get(task, BESIDE) as readonly DeclaredPath[] | undefined;

/** An output may turn out to have them. */
const mayHaveSetId = (mode: unknown): boolean =>
  typeof mode === 'string'
    ? /[+=][rwxXt]*s|^(0o|0)?[2-7][0-7]{3}$/.test(mode)
    : typeof mode !== 'number' || (mode & 0o6000) !== 0;

function decidedBy(task: Task, isAll: boolean): DeclaredPath['decides'] {
  const has = (name: string): boolean => isAll || (Reflect.get(task, name) ?? null) !== null;
  // Set-ID bits were declared for the owner and group that the file has.
  const isSetId =
    task instanceof PathTask &&
    task.isLeaf &&
    has('mode') &&
    mayHaveSetId(Reflect.get(task, 'mode'));
  return { owner: isSetId || has('owner'), group: isSetId || has('group'), mode: has('mode') };
}

/** A user with `authorizedKeys` sets the rights of these, or sshd would refuse them. */
function keyPathsOf(task: User): DeclaredPath[] {
  if ((task.authorizedKeys ?? null) === null) return [];
  const user = { name: task.name, home: typeof task.home === 'string' ? task.home : undefined };
  const rest = {
    user,
    absent: false,
    creates: false,
    whole: false,
    follow: false,
    decides: decidedBy(task, true),
  };
  return ['/.ssh', '/.ssh/authorized_keys'].map((path) => ({ path, name: path, ...rest }));
}

const byStack = new WeakMap<readonly Task[], readonly DeclaredPath[]>();

/**
 * Those of path tasks, archives, trees, lines and keys, or none if no task is recursive. A `Line` is known
 * by its fields, since its folder imports this one.
 */
export function pathsDeclaredIn(stack: TaskLookup): readonly DeclaredPath[] {
  const all = stack.all(Task);
  let paths = byStack.get(all);
  if (paths) return paths;
  const isRecursive = all.some(
    (task) => task instanceof PathTask && Reflect.get(task, 'recursive') === true,
  );
  const tasks: Task[] = [];
  paths = (isRecursive ? all : []).flatMap((task) => {
    if (task instanceof User) return stack.isAbsent(task) ? [] : keyPathsOf(task);
    const { path, comment, ifExists, recursive } = task as Task & Record<string, unknown>;
    const isNamed = task instanceof PathTask || task instanceof UnpackingTask;
    const name = isNamed ? task.name : comment !== undefined && path;
    if (typeof name !== 'string' || !name.startsWith('/')) return [];
    const absent = stack.isAbsent(task);
    const follow = !(task instanceof PathTask);
    const whole = !follow && (absent || recursive === true);
    tasks.push(task);
    return {
      name,
      path: normalizePath(name),
      absent,
      creates: !absent && !ifExists,
      whole,
      follow,
      decides: decidedBy(task, whole || task instanceof UnpackingTask),
    };
  });
  for (const task of tasks) Object.assign(task, { [BESIDE]: paths });
  byStack.set(all, paths);
  return paths;
}
