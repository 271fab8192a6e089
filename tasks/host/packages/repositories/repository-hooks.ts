// The hooks of a `Repository` that read or write the host.
import {
  isKnown,
  type ChangeSet,
  type Context,
  type Found,
  type Holding,
  type Resource,
  type Task,
} from '../../../../src/index.js';
import { holdingsOfPath } from '../../files/routes.js';
import { errorCode, invalid, refuseIfNeeded, refuseRemovals } from '../../system/errors.js';
import { addressOf, Host, realPathOf } from '../../system/host.js';
import type { FileInfo } from '../../system/machine.js';
import { describeType, occupied } from '../../system/paths.js';
import { managerOf } from '../choose-manager.js';
import { readText } from '../texts.js';
import { aptFormat } from './apt-format.js';
import { dnfFormat } from './dnf-format.js';
import { findRivals, prepareWrite, readKey, refusalFor, type Request } from './drafts.js';
import type { FoundListing, RepositoryFormat, Rival } from './format.js';
import { describeKey } from './keys.js';
import { notePlanned, verifySuccessors } from './planned.js';
import { canonicalUrl, checkUrl, secretsOf } from './urls.js';
import { deleteRepository, findLeftovers, writeRepository } from './writes.js';

/** The fields of a `Repository`. */
interface RepositoryFields extends Task {
  readonly url?: string;
  readonly suites?: string[];
  readonly components?: string[];
  readonly architectures?: string[];
  readonly key?: Resource;
  readonly enabled?: boolean;
}

/** What the hooks of one task tell each other. */
export interface Progress {
  /** What `checkRepository` found in the way of the values that are to be written. */
  planned?: {
    readonly values: object;
    readonly rivals: readonly Rival[];
    readonly isSure: boolean;
  };
}

const LISTS = ['suites', 'components', 'architectures'] as const;
const PART = '#repository';

const formatOf = async (ctx: Context): Promise<RepositoryFormat> =>
  (await managerOf(ctx)).name === 'dnf' ? dnfFormat : aptFormat;

const addressOfPath = async (ctx: Context, path: string): Promise<string> =>
  addressOf(ctx, await realPathOf(ctx, path));

const isPublic = (file: FileInfo | undefined): boolean => ((file?.mode ?? 0) & 0o004) !== 0;

/** Adds a change that no field shows. */
const addRepair = (
  changes: ChangeSet<RepositoryFields>,
  path: string,
  actual: string,
  expected: string,
): void => changes.add({ path, actual, expected, reason: 'drift' });

export async function locateRepository(ctx: Context, task: RepositoryFields): Promise<string> {
  if (!/^\w[\w.-]*$/.test(task.name) || task.name === 'main') {
    throw invalid(
      `${JSON.stringify(task.name)} cannot name a repository.`,
      'Use letters, digits, dots, dashes and underscores. dnf reserves the name main.',
    );
  }
  return (await addressOfPath(ctx, (await formatOf(ctx)).fileOf(task.name))) + PART;
}

export async function needsOfRepository(ctx: Context, task: RepositoryFields): Promise<string[]> {
  const format = await formatOf(ctx);
  const paths = [
    format.fileOf(task.name),
    (await read(ctx, task, format))?.keyPath ?? [],
    format.credentialsPathOf?.(task.name) ?? [],
  ].flat();
  return Promise.all(paths.map((path) => addressOfPath(ctx, path)));
}

export async function holdingsOfRepository(
  ctx: Context,
  task: RepositoryFields,
  values: object,
  progress: Progress,
): Promise<Holding[]> {
  const rivals = values === progress.planned?.values ? progress.planned.rivals : [];
  const paths = [(await formatOf(ctx)).fileOf(task.name), ...rivals.map(({ path }) => path)];
  return (await Promise.all(paths.map((path) => holdingsOfPath(ctx, path)))).flat();
}

async function read(
  ctx: Context,
  task: RepositoryFields,
  format: RepositoryFormat,
): Promise<FoundListing | undefined> {
  return format.parse(ctx, task.name, (await readText(ctx, format.fileOf(task.name))) ?? '');
}

export async function findRepository(
  ctx: Context,
  task: RepositoryFields,
): Promise<Found<RepositoryFields> | undefined> {
  const [format, host] = [await formatOf(ctx), ctx.use(Host)];
  const found = await read(ctx, task, format);
  if (!found) {
    const isLeft =
      task.url === undefined && (await findLeftovers(ctx, format, task.name)).length > 0;
    return isLeft ? {} : undefined;
  }
  const { url, suites, components, architectures, enabled, keyPath } = found;
  const [stored, file] = await Promise.all([
    keyPath === undefined ? undefined : host.readFile(ctx, keyPath),
    host.stat(ctx, format.fileOf(task.name), { follow: true }),
  ]);
  const key = stored && (format.decodeKey?.(stored) ?? stored);
  const shown = url && shownUrl(task, url, !isPublic(file));
  return { url: shown, suites, components, architectures, enabled, key };
}

/** A URL that differs from the declared one may be a secret that this run does not know. */
function shownUrl(task: RepositoryFields, url: string, isPrivate: boolean): string {
  const declared = isKnown(task.url) ? task.url : undefined;
  if (declared !== undefined && canonicalUrl(declared) === canonicalUrl(url)) return declared;
  if (isPrivate) return '(a URL in a private file)';
  return url.replace(/:\/\/[^/\s]*@/g, '://(credentials)@');
}

export async function checkRepository(
  ctx: Context,
  task: RepositoryFields,
  changes: ChangeSet<RepositoryFields>,
  progress: Progress,
): Promise<void> {
  refuseRemovals(changes);
  const format = await formatOf(ctx);
  const unused = format.unused.filter((name) => task[name] !== undefined);
  for (const name of format.unused) changes.drop(name);
  if (unused.length > 0) ctx.notice(`dnf has no use for ${unused.join(', ')}.`);
  checkValues(ctx, task, changes);
  // `apply` checks the rest, and a download now would keep it from sharing an update with others.
  if (!changes.actual && ctx.phase === 'apply') return;
  const request = await requestOf(ctx, task, changes).catch((error: unknown) => {
    // A task before it may bring the key.
    if (!ctx.provisional || errorCode(error) !== 'RESOURCE_UNREADABLE') throw error;
  });
  if (!request || !isKnown([request, task.key]) || (ctx.readOnly && !changes.actual)) return;
  const path = format.fileOf(task.name);
  const [write, found, file] = await Promise.all([
    prepareWrite(ctx, format, request),
    read(ctx, task, format),
    ctx.use(Host).stat(ctx, path),
  ]);
  const rivals = await findRivals(ctx, format, write.draft);
  if (changes.has('key') && !write.key) changes.drop('key');
  if (write.key && !changes.isSecret('key'))
    changes.add({ path: 'key', reason: describeKey(write.key.bytes, write.key.replaces) });
  if (found) {
    const holdsSecret = write.isPrivate || (found.hasCredentials && task.url !== undefined);
    if (holdsSecret && isPublic(file))
      addRepair(changes, 'credentials', 'readable by all', 'private');
    if (found.unchecked && task.key)
      addRepair(changes, 'signatures', `unchecked (${found.unchecked})`, 'checked');
    if (rivals[0]) addRepair(changes, 'conflict', rivals[0].path, 'none');
  }
  if (changes.changed && !ctx.readOnly && file && file.type !== 'file')
    throw occupied(`${path} is a ${describeType(file.type)}, not a regular file.`);
  progress.planned = { values: changes.merged, rivals, isSure: !ctx.provisional };
  if (changes.changed && !ctx.readOnly && ctx.phase === 'plan')
    await notePlanned(ctx, format, write, rivals);
}

function checkValues(
  ctx: Context,
  task: RepositoryFields,
  changes: ChangeSet<RepositoryFields>,
): void {
  if (task.url !== undefined && isKnown(task.url)) {
    checkUrl(task.url, changes.isSecret('url'));
    if (changes.isSecret('url')) for (const part of secretsOf(task.url)) ctx.mask(part);
  }
  for (const name of LISTS) {
    const words = isKnown(task[name]) ? task[name] : undefined;
    if (words?.some((word) => !/^[^\s\p{C}#"]+$/u.test(word)))
      throw invalid(
        `Each of ${name} must be one word.`,
        "Give a list, such as ['main', 'contrib'].",
      );
  }
}

/** The key is read only if it differs, so one with a pinned digest is not fetched by each plan. */
async function requestOf(
  ctx: Context,
  task: RepositoryFields,
  changes: ChangeSet<RepositoryFields>,
): Promise<Request> {
  const { name, url, suites, components, architectures, enabled, key } = task;
  return {
    ...{ name, url, suites, components, architectures, enabled },
    key: key && isKnown(key) && changes.has('key') ? await readKey(ctx, key) : undefined,
    // A key whose change was dropped is no longer among the task's fields.
    isSigned: key !== undefined || changes.fields.some(({ path }) => path === 'signatures'),
    isUrlSecret: changes.isSecret('url'),
  };
}

export async function checkPlan(
  ctx: Context,
  doomed: ReadonlySet<string>,
  progress: Progress,
): Promise<void> {
  for (const rival of progress.planned?.rivals ?? []) {
    const address = await addressOfPath(ctx, rival.path);
    if (doomed.has(address) || doomed.has(address + PART)) continue;
    if (progress.planned?.isSure) throw refusalFor(rival);
    ctx.notice(`${rival.path} ${rival.why}. It will fail, unless a task before it changes that.`);
  }
}

export async function applyRepository(
  ctx: Context,
  task: RepositoryFields,
  changes: ChangeSet<RepositoryFields>,
): Promise<void> {
  const format = await formatOf(ctx);
  await writeRepository(ctx, format, async () => {
    const write = await prepareWrite(ctx, format, await requestOf(ctx, task, changes));
    const [rival] = await findRivals(ctx, format, write.draft);
    if (rival) throw refusalFor(rival);
    return write;
  });
}

export async function checkDeletion(ctx: Context, task: RepositoryFields): Promise<void> {
  const format = await formatOf(ctx);
  const file = format.fileOf(task.name);
  format.without(task.name, (await readText(ctx, file)) ?? '');
  for (const path of [file, ...format.keyPathsOf(task.name)])
    refuseIfNeeded(ctx.neededBy(`${await addressOfPath(ctx, path)}#contents`));
}

export async function removeRepository(ctx: Context, task: RepositoryFields): Promise<void> {
  const format = await formatOf(ctx);
  await verifySuccessors(ctx, format.fileOf(task.name));
  await deleteRepository(ctx, format, task.name);
}
