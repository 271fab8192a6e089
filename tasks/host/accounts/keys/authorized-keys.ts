// What the hooks of `User` do about `authorizedKeys`.
import {
  ABSENT,
  isKnown,
  joinPath,
  TrueupError,
  type ChangeSet,
  type Context,
  type Task,
} from '../../../../src/index.js';
import { errorCode, invalid } from '../../system/errors.js';
import { addressOf, machineOf, realPathOf } from '../../system/host.js';
import { normalizePath } from '../../system/paths.js';
import { accounts, type Login } from '../database.js';
import { isDeclared, itemsOf, knownItems } from '../known.js';
import { editKeys, markOf, type KeyEdit } from './key-edits.js';
import { describeWrongRights, readKeyFile, writeKeyFile, type KeyFile } from './key-file.js';
import { checkKey, isPrivateKey } from './public-key.js';

export type KeyHolder = Task & {
  uid?: number;
  home?: string;
  system?: boolean;
  createHome?: boolean;
  authorizedKeys?: string[];
  exclusiveKeys?: boolean;
};

/** Stands for the number of a user that has yet to get one. */
const NO_UID = -1;

/** What is not known yet may turn out true, and a plan has to show the most that can go. */
const isExclusive = ({ exclusiveKeys }: KeyHolder): boolean =>
  isDeclared(exclusiveKeys) && exclusiveKeys !== false;

const hasKeys = ({ authorizedKeys }: KeyHolder): boolean =>
  !isKnown(authorizedKeys) || itemsOf(authorizedKeys).length > 0;

const editFor = (ctx: Context, user: KeyHolder, { contents }: KeyFile): KeyEdit =>
  editKeys(contents, {
    mark: markOf(ctx.stack, user.name),
    lines: knownItems(user.authorizedKeys),
    exclusive: isExclusive(user),
  });

/** `find` and `checkChanges` share one read. */
const sharedKeyFile = (ctx: Context, home: string, uid: number): Promise<KeyFile> =>
  ctx.share(`host keys ${uid} ${home}`, () => readKeyFile(ctx, home, uid));

/**
 * For `find`: the declared lines that are in place, and then all that an apply would take away. It
 * reads the home that the user is to have. What is in the way there is for `checkKeys` to refuse,
 * so that it does not keep the user from being deleted.
 */
export async function findKeys(
  ctx: Context,
  user: KeyHolder,
  { home, uid }: Pick<Login, 'home' | 'uid'>,
): Promise<{ authorizedKeys?: string[] }> {
  if (!isDeclared(user.authorizedKeys) || !isKnown(user.home)) return {};
  try {
    const file = await sharedKeyFile(ctx, user.home ?? home, uid);
    const { present, removed } = editFor(ctx, user, file);
    const rights = hasKeys(user) ? describeWrongRights(file, uid) : [];
    return { authorizedKeys: [...present, ...removed, ...rights] };
  } catch (error) {
    if (errorCode(error) !== 'OCCUPIED') throw error;
    return {};
  }
}

/** The home that useradd gives a new user. */
async function defaultHome(ctx: Context, name: string): Promise<string> {
  const path = await realPathOf(ctx, '/etc/default/useradd', { follow: true });
  const defaults = await ctx.share('host useradd', () => machineOf(ctx).readFile(path));
  const base = [...(defaults?.toString().matchAll(/^HOME=(.*)$/gm) ?? [])].at(-1)?.[1];
  return `${base ?? '/home'}/${name}`;
}

/** The home that a user has, or is to have. */
export async function homeOf(
  ctx: Context,
  { name, home }: Pick<KeyHolder, 'name' | 'home'>,
): Promise<string> {
  return home ?? (await accounts(ctx, 'passwd')).get(name)?.[5] ?? defaultHome(ctx, name);
}

/** For `findNeeds`, so that a prune keeps the file where a `File` used to declare it. */
export async function keyFileAddresses(ctx: Context, user: KeyHolder): Promise<string[]> {
  if (!isDeclared(user.authorizedKeys) || !isKnown(user.home)) return [];
  const home = await homeOf(ctx, user);
  if (!home.startsWith('/')) return [];
  const real = await realPathOf(ctx, normalizePath(home), { follow: true });
  return ['', '/.ssh', '/.ssh/authorized_keys'].map((rest) => addressOf(ctx, real + rest));
}

function checkDeclaration(ctx: Context, user: KeyHolder): void {
  if (user.exclusiveKeys === true && !isDeclared(user.authorizedKeys))
    throw invalid(
      'exclusiveKeys needs authorizedKeys.',
      'To remove every key, give an empty list.',
    );
  const lines = itemsOf(user.authorizedKeys);
  for (const line of lines) if (typeof line === 'string' && isPrivateKey(line)) ctx.mask(line);
  for (const [index, line] of lines.entries())
    if (typeof line === 'string') checkKey(line, `authorizedKeys[${index}]`);
}

/** Refuses a home in which the keys would not work, or would let in to another account. */
async function checkHome(ctx: Context, name: string, uid: number, file: KeyFile): Promise<void> {
  const { path, entry } = file.home;
  const users = [...(await accounts(ctx, 'passwd')).values()];
  const refuse = (why: string, hint: string): TrueupError =>
    new TrueupError('OCCUPIED', `The home ${path} cannot take the keys of ${name}: ${why}.`, {
      hint,
    });
  const sharer = users.find(
    ([other, , id, , , home]) =>
      other !== name && Number(id) !== uid && home && normalizePath(home) === normalizePath(path),
  );
  if (sharer) throw refuse(`it is the home of ${sharer[0]} too`, 'Give it a home of its own.');
  if (!entry) return;
  if (entry.type !== 'directory') throw refuse('it is no directory', 'Give it another home.');
  // A new user may well get the number that a deleted one had.
  const mayBeItsOwn = uid === NO_UID && !users.some((row) => Number(row[2]) === entry.uid);
  if (entry.uid !== uid && entry.uid !== 0 && !mayBeItsOwn)
    throw refuse(`it belongs to uid ${entry.uid}`, 'Change its owner, or give another home.');
  if (entry.mode & 0o022)
    ctx.notice(`Warning: others may write to ${path}, so sshd may ignore the keys in it.`);
}

const noHome = (name: string, home: string): TrueupError =>
  new TrueupError('NOT_FOUND', `${name} has no home to hold its keys: there is no ${home}.`, {
    hint: 'Give createHome: true, or a home that exists.',
  });

/** Whether a home that is missing gets made. */
const makesHome = (user: KeyHolder, { actual, values }: ChangeSet<KeyHolder>): boolean =>
  user.createHome ?? (actual ? isDeclared(values.home) : user.system !== true);

function warnOfTwins(ctx: Context, { path }: KeyFile, edit: KeyEdit): void {
  const cure = 'Remove that line, or give exclusiveKeys: true.';
  for (const key of edit.lingering) {
    ctx.notice(
      `Warning: the revoked key ${key} STILL LETS IN, by a line in ${path} that this stack did not write. ${cure}`,
    );
  }
  for (const key of edit.contradicted) {
    ctx.notice(
      `Warning: the key ${key} also lets in with other options, by someone else's line in ${path}. ${cure}`,
    );
  }
}

/** For `checkChanges`. */
export async function checkKeys(
  ctx: Context,
  user: KeyHolder,
  changes: ChangeSet<KeyHolder>,
): Promise<void> {
  checkDeclaration(ctx, user);
  if (!isDeclared(user.authorizedKeys) || !isKnown([user.home, user.uid])) return;
  const { name } = user;
  const { actual } = changes;
  const home = user.home ?? actual?.home ?? (await defaultHome(ctx, name));
  if (actual && home !== actual.home && !changes.has('home'))
    throw invalid('home cannot be ignored, since authorizedKeys go there.', 'Leave home out.');
  const uid = actual?.uid ?? user.uid ?? NO_UID;
  const file = await sharedKeyFile(ctx, home, uid);
  const edit = editFor(ctx, user, file);
  if (isKnown(user.authorizedKeys)) warnOfTwins(ctx, file, edit);
  if (actual?.home && changes.has('home'))
    ctx.notice(`The stack's keys leave ${actual.home}. Other keys there stop working.`);
  if (!changes.has('authorizedKeys')) return;
  for (const key of edit.toBeNoted)
    ctx.notice(
      `The key ${key} is in ${file.path} already. That line stays, and only a note is added.`,
    );
  if (hasKeys(user) || edit.removed.length > 0) await checkHome(ctx, name, uid, file);
  if (hasKeys(user) && !file.home.entry) {
    if (!home.startsWith('/') || (!makesHome(user, changes) && !ctx.mayAppear))
      throw noHome(name, home);
    if (actual && makesHome(user, changes)) ctx.notice(`${home} is made, to hold the keys.`);
  }
  for (const key of actual ? [] : edit.removed) {
    const path = joinPath('authorizedKeys', key, true);
    changes.add({ path, actual: key, expected: ABSENT, reason: `removed from ${file.path}` });
  }
}

/** For `apply`. It takes the user as it is to be, and makes its home if that is missing. */
export async function applyKeys(
  ctx: Context,
  user: KeyHolder,
  { home, uid, gid }: Pick<Login, 'home' | 'uid' | 'gid'>,
): Promise<void> {
  const file = await readKeyFile(ctx, home, uid);
  const { contents } = editFor(ctx, user, file);
  if (!hasKeys(user)) return writeKeyFile(ctx, file, contents);
  await checkHome(ctx, user.name, uid, file);
  await writeKeyFile(ctx, file, contents, { uid, gid });
}
