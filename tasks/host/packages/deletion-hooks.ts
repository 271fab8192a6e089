// The hooks of a `Package` that delete it.
import { TrueupError, type Blocker, type Context } from '../../../src/index.js';
import { addressPrefix, packagesAmong } from './addresses.js';
import { managerOf } from './choose-manager.js';
import {
  findInstalled,
  isAbsent,
  tryAgain,
  type PackageFields,
  type Progress,
} from './package-state.js';
import { checkRemoval, findPrunedDependants } from './removal-checks.js';
import { prepareSuccessors, remove } from './removals.js';
import { runNotes } from './run-notes.js';

/** An absent package goes before the prune, and so must the pruned ones that need it. */
export async function blockersOfPackage(ctx: Context, task: PackageFields): Promise<Blocker[]> {
  if (!isAbsent(task)) return [];
  const [manager, prefix] = await Promise.all([managerOf(ctx), addressPrefix(ctx)]);
  const names = await findPrunedDependants(
    ctx,
    manager,
    await manager.canonicalName(ctx, task.name),
  );
  return names.map((name) => ({ label: `the package ${name}`, address: prefix + name }));
}

export async function checkDeletion(
  ctx: Context,
  task: PackageFields,
  doomed: ReadonlySet<string>,
  progress: Progress,
): Promise<void> {
  const manager = await managerOf(ctx);
  const installed = await findInstalled(ctx, task, manager, { allVersions: true });
  if (!installed) return;
  progress.doomed = await packagesAmong(ctx, doomed);
  const removal = { name: task.name, purge: task.purge === true, doomed: progress.doomed };
  const { pruned } = await runNotes(ctx);
  pruned.delete(installed.provider);
  progress.succession = await checkRemoval(ctx, manager, installed, removal);
  if (!isAbsent(task)) pruned.add(installed.provider);
}

export async function removePackage(
  ctx: Context,
  task: PackageFields,
  progress: Progress,
): Promise<void> {
  const [manager, { outlook }] = await Promise.all([managerOf(ctx), runNotes(ctx)]);
  const installed = await findInstalled(ctx, task, manager, { allVersions: true });
  if (!installed) return;
  if (outlook?.displaced.includes(installed.provider))
    await prepareSuccessors(ctx, manager, progress.doomed);
  try {
    const { leavesDependants = false, directories = [] } = progress.succession ?? {};
    const options = { purge: task.purge === true, force: leavesDependants };
    await remove(ctx, manager, { installed, directories }, options);
  } catch (cause) {
    // `checkDelete` has shown that this run removes every dependant, but maybe in a later batch.
    if (!(cause instanceof TrueupError) || cause.code !== 'DELETE_REFUSED') throw cause;
    const failure = new TrueupError('TASK_FAILED', cause.detail);
    tryAgain(progress, 'A package that needs it is yet to be removed.', failure);
  }
}
