// What a path task's hooks need to know of its options and its stack. They run on a copy of the task
// and cannot see the stack, so it is noted on the declared task, from which the copy gets it.
import { TrueupError, type Context, type Task } from '../../../src/index.js';
import { Host } from '../system/host.js';

const DECLARATION = Symbol('declaration');

interface Declaration {
  readonly absent?: boolean;
  readonly ignore?: readonly string[] | undefined;
  /** The directory above it, if that is never to be created. */
  readonly optionalParent?: string | undefined;
  /** Whether its connection has an archive or a tree, which may claim its path. */
  readonly besideUnpackers?: boolean;
}

/** Most tasks have nothing to note, and are left as they are. */
export function noteDeclaration(task: Task, declaration: Declaration): void {
  const { absent, ignore, optionalParent, besideUnpackers } = declaration;
  if (absent || ignore || optionalParent || besideUnpackers || DECLARATION in task)
    Object.assign(task, { [DECLARATION]: declaration });
}

export const declarationOf = (task: Task): Declaration =>
  (Reflect.get(task, DECLARATION) as Declaration | undefined) ?? {};

export const isAbsent = (task: Task): boolean => declarationOf(task).absent === true;

/** Whether the `ignore` option leaves a field as it is once the path exists. */
export const ignores = (task: Task, name: string): boolean =>
  declarationOf(task).ignore?.some((one) => one === name || one === '*') ?? false;

/** For a path that is to be created, which would create the missing directories above it too. */
export async function refuseToCreateOptionalParent(ctx: Context, task: Task): Promise<void> {
  const { optionalParent: parent } = declarationOf(task);
  if (parent === undefined || ctx.readOnly || (await ctx.use(Host).stat(ctx, parent))) return;
  throw new TrueupError(
    'NOT_FOUND',
    `It lies in ${parent}, which is missing, and is declared with ifExists.`,
    {
      hint: 'Give both ifExists, or neither.',
    },
  );
}
