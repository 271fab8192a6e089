// A repository is written only after its lists have been fetched with the new settings. So one that
// does not work never reaches the host's files, and no kill can leave a written one without lists.
import { posix } from 'node:path';
import { TrueupError, type Context } from '../../../../src/index.js';
import { Host, machineOf, realPathOf } from '../../system/host.js';
import { runNotes } from '../run-notes.js';
import { inOneLine, readText } from '../texts.js';
import { transaction } from '../transactions.js';
import type { Write } from './drafts.js';
import type { Draft, RepositoryFormat, Update } from './format.js';

/** Beside the key, since apt checks signatures as a user who may not read a temporary folder. */
const trialPathOf = (path: string): string =>
  posix.join(posix.dirname(path), `.${posix.basename(path)}`);

async function writeKey(ctx: Context, path: string, bytes: Buffer): Promise<void> {
  const folder = await realPathOf(ctx, posix.dirname(path), { follow: true });
  await machineOf(ctx).makeDirectory(ctx, folder, { mode: 0o755 });
  await ctx.use(Host).writeFile(ctx, path, bytes, { mode: 0o644 });
}

/** The task's keys that no repository names any more, and what a killed trial has left. */
async function unusedKeys(ctx: Context, format: RepositoryFormat, name: string): Promise<string[]> {
  const texts = [...(await format.readAll(ctx)).values()];
  const keys = [...new Set(format.keyPathsOf(name))];
  return [
    ...keys.filter((path) => !texts.some((text) => text.includes(path))),
    ...keys.map(trialPathOf),
  ];
}

/** For a repository that is not listed: the files of it that are left, as after a kill. */
export async function findLeftovers(
  ctx: Context,
  format: RepositoryFormat,
  name: string,
): Promise<string[]> {
  const paths = [
    ...(await unusedKeys(ctx, format, name)),
    format.credentialsPathOf?.(name) ?? [],
  ].flat();
  const entries = await Promise.all(paths.map((path) => ctx.use(Host).stat(ctx, path)));
  return paths.filter((_, index) => entries[index]);
}

async function removeAll(ctx: Context, paths: readonly string[]): Promise<void> {
  await Promise.all(paths.map((path) => ctx.use(Host).removeFile(ctx, path)));
}

interface Item extends Write {
  update?: Update | undefined;
}

const trialDraftOf = ({ draft, key }: Write): Draft =>
  key ? { ...draft, text: draft.text.replaceAll(key.path, trialPathOf(key.path)) } : draft;

async function withTrialKeys(
  ctx: Context,
  writes: readonly Write[],
  work: () => Promise<void>,
): Promise<void> {
  const keys = writes.flatMap(({ key }) => key ?? []);
  try {
    await Promise.all(keys.map(({ path, bytes }) => writeKey(ctx, trialPathOf(path), bytes)));
    await work();
  } finally {
    await removeAll(
      ctx,
      keys.map(({ path }) => trialPathOf(path)),
    );
  }
}

/** One update for all. Only if that fails is each tried alone, to tell whose fault it is. */
async function tryOut(
  ctx: Context,
  format: RepositoryFormat,
  items: readonly Item[],
): Promise<void> {
  const enabled = items.filter(({ draft }) => draft.enabled);
  if (enabled.length === 0) return;
  await withTrialKeys(ctx, items, async () => {
    const { complaint } = await format.update(ctx, items.map(trialDraftOf), false);
    (await runNotes(ctx)).listsAreFresh = complaint === undefined;
    if (complaint === undefined) return;
    for (const item of enabled) item.update = await format.update(ctx, [trialDraftOf(item)], true);
    if (!enabled.some(({ update }) => update?.complaint !== undefined || update?.isUnsigned))
      ctx.notice(`The lists of another repository could not be updated. ${inOneLine(complaint)}`);
  });
}

function notFetched(lists: string, complaint: string): TrueupError {
  // apt prints the status before its words, and dnf after `Status code:`.
  const isRefused = /\s40[13] +[A-Z]|Status code: 40[13]/.test(complaint);
  const cure = isRefused
    ? 'The server refused access, so check the credentials in the url.'
    : 'Check the URL, and that key holds the key that signs the lists.';
  return new TrueupError('TASK_FAILED', `${lists} could not be fetched and verified.${complaint}`, {
    hint: `Nothing was written. ${cure}`,
  });
}

/** Before the repository that it takes the place of is deleted: throws unless its lists can be fetched. */
export function verifyRepository(
  ctx: Context,
  format: RepositoryFormat,
  write: Write,
): Promise<void> {
  return transaction(ctx, 'change a repository', () =>
    withTrialKeys(ctx, [write], async () => {
      const { complaint } = await format.update(ctx, [trialDraftOf(write)], true);
      if (complaint !== undefined)
        throw notFetched(
          `It stays, since the lists of its successor ${write.draft.name}`,
          complaint,
        );
    }),
  );
}

/** Updates the lists together with concurrent tasks, and then writes this repository's files. */
export async function writeRepository(
  ctx: Context,
  format: RepositoryFormat,
  prepare: () => Promise<Write>,
): Promise<void> {
  // It joins the batch at once, however long its key takes to download.
  const prepared: Promise<Item> = prepare();
  const settled = prepared.then(
    (item) => [item],
    () => [],
  );
  await ctx.batch('host repositories', settled, async (all) => {
    const items = (await Promise.all(all)).flat();
    await transaction(ctx, 'change a repository', () => tryOut(ctx, format, items));
  });
  const { draft, basedOn, isPrivate, key, update } = await prepared;
  if (update?.complaint !== undefined) throw notFetched('Its lists', update.complaint);
  if (update?.isUnsigned)
    ctx.notice('Its lists are not signed, so the key is first tried when a package is installed.');
  const host = ctx.use(Host);
  const credentialsPath = format.credentialsPathOf?.(draft.name);
  if (key) await writeKey(ctx, key.path, key.bytes);
  if (credentialsPath && draft.credentials)
    await host.writeFile(ctx, credentialsPath, draft.credentials, { mode: 0o600 });
  if (credentialsPath && draft.credentials === null) await host.removeFile(ctx, credentialsPath);
  const mode = isPrivate ? 0o600 : basedOn ? undefined : 0o644;
  const file = await realPathOf(ctx, format.fileOf(draft.name));
  const options = { mode, basedOn, replace: basedOn !== undefined };
  await machineOf(ctx).writeFile(ctx, file, [Buffer.from(draft.text)], options);
  await removeAll(ctx, await unusedKeys(ctx, format, draft.name));
}

/** Its file goes first, so that the package system never finds a repository without its key. */
export async function deleteRepository(
  ctx: Context,
  format: RepositoryFormat,
  name: string,
): Promise<void> {
  const host = ctx.use(Host);
  const file = format.fileOf(name);
  const rest = format.without(name, (await readText(ctx, file)) ?? '');
  await (rest === '' ? host.removeFile(ctx, file) : host.writeFile(ctx, file, rest));
  await removeAll(ctx, await findLeftovers(ctx, format, name));
}
