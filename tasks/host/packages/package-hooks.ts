// The hooks of a `Package` that read or write the host.
import { resolve } from 'node:path';
import {
  isKnown,
  TrueupError,
  type ChangeSet,
  type Context,
  type Found,
  type Holding,
} from '../../../src/index.js';
import { errorCode, invalid, refuseRemovals } from '../system/errors.js';
import { addressOf } from '../system/host.js';
import { localMachine } from '../system/local/local-machine.js';
import { addressPrefix, packagesAmong, placeOf } from './addresses.js';
import { managerOf } from './choose-manager.js';
import { bare, meets, type InstalledPackage, type PackageManager } from './manager.js';
import { checkInstall, InTheWay, plannedOutlook } from './outlook.js';
import { readPackageFile } from './package-files.js';
import {
  findInstalled,
  isAbsent,
  tryAgain,
  type PackageFields,
  type Progress,
} from './package-state.js';
import { runNotes } from './run-notes.js';
import { awaitCreations, install } from './transactions.js';

export { blockersOfPackage, checkDeletion, removePackage } from './deletion-hooks.js';

export async function locatePackage(ctx: Context, task: PackageFields): Promise<string> {
  return (await addressPrefix(ctx)) + (await (await managerOf(ctx)).canonicalName(ctx, task.name));
}

export async function needsOfPackage(ctx: Context, task: PackageFields): Promise<string[]> {
  const manager = await managerOf(ctx);
  const installed = await findInstalled(ctx, task, manager);
  if (!installed) return [];
  (await runNotes(ctx)).packageTasks.add(ctx.task);
  const files = await manager.filesOf(ctx, installed);
  const provider = (await addressPrefix(ctx)) + installed.provider;
  return [provider, ...files.map((real) => addressOf(ctx, real))];
}

export async function findPackage(
  ctx: Context,
  task: PackageFields,
): Promise<Found<PackageFields> | undefined> {
  const [manager, notes] = await Promise.all([managerOf(ctx), runNotes(ctx)]);
  manager.checkName(task.name);
  const reading = findInstalled(ctx, task, manager);
  if (ctx.phase === 'apply') notes.reading = reading;
  const installed = await reading;
  return installed && { version: installed.version };
}

export async function checkPackage(
  ctx: Context,
  task: PackageFields,
  changes: ChangeSet<PackageFields>,
  progress: Progress,
): Promise<void> {
  refuseRemovals(changes);
  const { name, version, update } = task;
  const manager = await managerOf(ctx);
  const installed = changes.actual && (await findInstalled(ctx, task, manager));
  if (ctx.phase === 'plan' && !ctx.readOnly && !isAbsent(task))
    await noteDeclared(ctx, manager, name, installed);
  if (installed?.unfinished) {
    const reason = 'its installation did not finish';
    changes.add({ path: 'status', actual: installed.unfinished, expected: 'installed', reason });
  }
  const source = isKnown(task.source) ? sourcePath(task) : undefined;
  const mayAppear = ctx.provisional && source !== undefined && !(await localMachine.stat(source));
  if (mayAppear || !isKnown([task.source, version, update])) {
    (await runNotes(ctx)).hasUnseen ||= changes.changed;
    return;
  }
  if (version !== undefined && changes.has('version')) {
    manager.checkVersion(name, version);
    if (meets(manager, installed?.version, version)) changes.drop('version');
  }
  if (source !== undefined) await checkSource(ctx, task, changes, source);
  if (!changes.changed || ctx.readOnly) return;
  if (installed?.held && changes.has('version') && !ctx.provisional) {
    throw new TrueupError('OCCUPIED', `${installed.provider} is on hold, so its version stays.`, {
      hint: `Declare the installed version, or run ${manager.releaseCommand(installed.provider)}.`,
    });
  }
  if (ctx.phase !== 'plan') return;
  progress.before = changes.actual;
  const planned = {
    name,
    version,
    source,
    update: update === true,
    provisional: ctx.provisional,
  };
  (await runNotes(ctx)).planned.set(ctx.task, planned);
}

/** The mark is no change, since that would refresh the task's services. Other writes correct it. */
async function noteDeclared(
  ctx: Context,
  manager: PackageManager,
  name: string,
  installed: InstalledPackage | undefined,
): Promise<void> {
  if (installed?.isVirtual) return;
  const { declared } = await runNotes(ctx);
  declared.add(installed?.provider ?? (await manager.canonicalName(ctx, name)));
  if (installed && (await manager.isAutomatic?.(ctx, installed))) {
    ctx.notice(
      'It came in as a dependency, so apt autoremove may remove it. A run that installs or removes any package marks it manual, and so does apt-mark manual.',
    );
  }
}

function sourcePath(task: PackageFields): string | undefined {
  return task.source === undefined ? undefined : resolve(task.source);
}

async function checkSource(
  ctx: Context,
  task: PackageFields,
  changes: ChangeSet<PackageFields>,
  file: string,
): Promise<void> {
  const manager = await managerOf(ctx);
  const { name, version } = await readPackageFile(ctx, manager, file);
  const own = await manager.canonicalName(ctx, task.name);
  if ((name !== own && name !== bare(own)) || !meets(manager, version, task.version)) {
    throw invalid(
      `${task.source} holds ${name} ${version}.`,
      "The source must be a file of this task's package, and of its version if it has one.",
    );
  }
  const actual = changes.actual && (await manager.findInstalled(ctx, task.name, version))?.version;
  if (actual === version) return;
  changes.add({
    path: 'version',
    actual,
    expected: version,
    reason: 'the version of the source',
  });
}

export async function holdingsOfPackage(
  ctx: Context,
  task: PackageFields,
  values: object,
  progress: Progress,
): Promise<Holding[]> {
  const manager = await managerOf(ctx);
  const own = placeOf(await manager.canonicalName(ctx, task.name), false);
  const planned = (await runNotes(ctx)).planned.get(ctx.task);
  if (!planned || values === progress.before) return [own];
  const { displaced, displacing } = await plannedOutlook(ctx, manager);
  return [own, ...(displacing.includes(planned) ? displaced : []).map((one) => placeOf(one, true))];
}

export async function checkPlan(ctx: Context, doomed: ReadonlySet<string>): Promise<void> {
  await checkInstall(ctx, await managerOf(ctx), await packagesAmong(ctx, doomed));
}

export async function installPackage(
  ctx: Context,
  task: PackageFields,
  changeSet: object | undefined,
  progress: Progress,
): Promise<void> {
  // A subclass may call it without the change set.
  const changes = changeSet as ChangeSet<PackageFields> | undefined;
  const { name, version, update = false } = task;
  const [manager, { planned, attempted, leaving }] = await Promise.all([
    managerOf(ctx),
    runNotes(ctx),
  ]);
  const wanted = changes
    ? changes.fields.findLast(({ path }) => path === 'version')?.expected
    : version;
  const isMet = (installed: InstalledPackage): boolean =>
    typeof wanted !== 'string' || meets(manager, installed.version, wanted);
  const isAwaited = [...planned].some(
    ([key, { source }]) => source !== undefined && key !== ctx.task && !attempted.has(key),
  );
  if (changes?.actual) await awaitCreations(ctx);
  try {
    await install(ctx, manager, { name, version, source: sourcePath(task), update, isMet });
  } catch (cause) {
    // The plan has put a removal first only if it could see the conflict.
    if (cause instanceof InTheWay && cause.names.every((one) => leaving.includes(one)))
      tryAgain(progress, 'A package that is in its way is yet to be removed.', cause);
    if (errorCode(cause) !== 'VALIDATION_FAILED' || !isAwaited) throw cause;
    tryAgain(progress, 'A package file that may have what it needs is yet to be installed.', cause);
  } finally {
    attempted.add(ctx.task);
  }
}
