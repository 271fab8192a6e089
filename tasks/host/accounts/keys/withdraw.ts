// Takes the stack's keys out of a home that a user leaves, so that they let in to no later account.
import { TrueupError, type Context } from '../../../../src/index.js';
import type { Login } from '../database.js';
import { editKeys, markOf, type KeyEdit } from './key-edits.js';
import { readKeyFile, writeKeyFile, type KeyFile } from './key-file.js';

type Resident = Pick<Login, 'name' | 'uid' | 'home'>;

/** A user cannot hold on to the account by planting a link, so that only gets a notice. */
async function planWithdrawal(
  ctx: Context,
  { name, uid, home }: Resident,
): Promise<{ file: KeyFile; edit: KeyEdit } | undefined> {
  try {
    const file = await readKeyFile(ctx, home, uid);
    const wanted = { mark: markOf(ctx.stack, name), lines: [], exclusive: false };
    return { file, edit: editKeys(file.contents, wanted) };
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    if (error.code !== 'OCCUPIED' && error.code !== 'ACCESS_DENIED') throw error;
    ctx.notice(`Warning: keys may stay in ${home}. ${error.detail}`);
    return undefined;
  }
}

/** For a plan that deletes the user. */
export async function announceWithdrawal(ctx: Context, user: Resident): Promise<void> {
  const planned = await planWithdrawal(ctx, user);
  if (!planned) return;
  const { file, edit } = planned;
  for (const key of edit.removed) ctx.notice(`The key ${key} is removed from ${file.path}.`);
  if (edit.foreign === 0) return;
  ctx.notice(
    `Warning: keys that this stack did not write stay in ${file.path}. They let in to a later account with this home.`,
  );
}

/** Resolves to a function that puts the keys back. They stay if `newHome` leads to the same file. */
export async function withdrawKeys(
  ctx: Context,
  user: Resident,
  newHome?: string,
): Promise<() => Promise<void>> {
  const planned = await planWithdrawal(ctx, user);
  const inUse = newHome === undefined ? undefined : await readKeyFile(ctx, newHome, user.uid);
  if (!planned?.edit.removed.length || planned.file.real === inUse?.real) return async () => {};
  const { file, edit } = planned;
  await writeKeyFile(ctx, file, edit.contents);
  return () => writeKeyFile(ctx, { ...file, contents: edit.contents }, file.contents);
}
