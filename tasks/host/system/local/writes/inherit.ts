// Gives a draft the mode, owner, ACL and extended attributes of the file that it replaces. Node has
// no call for the last two, so cp copies them, for all the drafts of one directory that are ready.
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { TrueupError, type Context } from '../../../../../src/index.js';
import { errorCode } from '../../errors.js';
import type { Attributes } from '../../machine.js';
import { changedMeanwhile } from './appends.js';
import { applyAttributes, changesOwner } from './attributes.js';
import { removeTemporary, stagePathOf } from './directories.js';
import { pinned, unpinned } from './pins.js';
import { statOf } from '../reads.js';
import { run } from '../spawn.js';

export interface Draft {
  readonly ctx: Context;
  readonly path: string;
  readonly tempPath: string;
  readonly fd: number;
  /** The owner that the draft got when it was made. */
  readonly creator: number;
  /** Of the file at `path`. */
  readonly old: fs.Stats;
  /** What is to differ from that file. */
  readonly attributes: Attributes;
}

/** Keeps the arguments of one cp far below the system's limit. */
const MAX_BATCH = 100;

/** By directory, the batch that still takes drafts. */
const batches = new Map<string, { readonly drafts: Draft[]; readonly done: Promise<void> }>();

export async function inheritAttributes(draft: Draft): Promise<void> {
  removeTemporary(stagePathOf(draft.path));
  const directory = dirname(draft.path);
  let batch = batches.get(directory);
  if (batch && batch.drafts.length < MAX_BATCH) batch.drafts.push(draft);
  else {
    const drafts = [draft];
    const start = (): Promise<void> => {
      if (batches.get(directory)?.drafts === drafts) batches.delete(directory);
      return inheritInPrivate(draft, drafts);
    };
    batches.set(directory, (batch = { drafts, done: yieldTurn().then(start) }));
  }
  try {
    await batch.done;
  } catch (error) {
    // One file must not fail the others.
    if (batch.drafts.length === 1) throw error;
    await inheritInPrivate(draft, [draft]);
  }
}

/**
 * For a moment a draft has new contents and old rights, so it is kept in a private directory. That
 * is named for the first file, whose next write removes it if this process is killed.
 */
async function inheritInPrivate(first: Draft, drafts: readonly Draft[]): Promise<void> {
  const stage = stagePathOf(first.path);
  fs.mkdirSync(stage, { mode: 0o700 });
  try {
    await pinned(`${unpinned(stage)}/draft`, (at) => inheritIn(dirname(at), first, drafts));
  } finally {
    fs.rmdirSync(stage);
  }
}

async function inheritIn(stage: string, first: Draft, drafts: readonly Draft[]): Promise<void> {
  // Someone may have put a directory of their own in its place. A network file system may give
  // all that root makes to another user, so the draft tells whose it should be.
  if (fs.statSync(stage).uid !== first.creator) throw changedMeanwhile(first.path);
  const staged = ({ path }: Draft): string => join(stage, basename(path));
  const sizes = drafts.map(({ fd }) => fs.fstatSync(fd).size);
  const moved: Draft[] = [];
  try {
    for (const draft of drafts) {
      fs.renameSync(draft.tempPath, staged(draft));
      moved.push(draft);
      giveOwner(draft);
    }
    const isCopied = await copyAttributes(first, drafts, stage);
    drafts.forEach((draft, i) => {
      const { ino, size } = fs.fstatSync(draft.fd);
      if (statOf(staged(draft))?.ino !== ino || size !== sizes[i])
        throw changedMeanwhile(draft.path);
      finish(draft, isCopied);
    });
  } catch (error) {
    for (const { fd } of moved) fs.fchmodSync(fd, 0o600);
    throw error;
  } finally {
    for (const draft of moved) fs.renameSync(staged(draft), draft.tempPath);
  }
}

function giveOwner({ path, fd, old, attributes }: Draft): void {
  try {
    applyAttributes(fd, { uid: attributes.uid ?? old.uid, gid: attributes.gid ?? old.gid });
  } catch (cause) {
    const isKept = !changesOwner(old, attributes);
    if (errorCode(cause) !== 'EPERM' || !isKept || process.geteuid?.() === 0) throw cause;
    throw new TrueupError(
      'ACCESS_DENIED',
      `Cannot write ${unpinned(path)}: it belongs to ${old.uid}:${old.gid}, ` +
        'and this user may not give that owner and group to the file that replaces it.',
      { hint: 'Run trueup as root, or as that owner and in that group.', cause },
    );
  }
}

function finish({ ctx, fd, old, attributes }: Draft, isCopied: boolean): void {
  if (!isCopied) {
    ctx.notice('Without GNU cp, a rewritten file loses any ACL and extended attributes.');
    fs.fchmodSync(fd, old.mode & 0o7777);
  }
  // The draft has its owner already. The call has the kernel drop what a change of owner drops.
  if (changesOwner(old, attributes)) fs.fchownSync(fd, attributes.uid ?? -1, attributes.gid ?? -1);
  applyAttributes(fd, attributes);
}

/** False if this machine has no cp that can. */
async function copyAttributes(
  first: Draft,
  drafts: readonly Draft[],
  stage: string,
): Promise<boolean> {
  const options = ['--attributes-only', '--no-dereference', '--preserve=mode,xattr'];
  const argv = ['cp', ...options, '-t', stage, '--', ...drafts.map(({ path }) => path)];
  const result = await run(argv, { env: { LC_ALL: 'C' }, signal: first.ctx.signal }).catch(
    (error: unknown) => {
      if (errorCode(error) !== 'NOT_FOUND') throw error;
    },
  );
  if (!result || /(unrecognized|illegal) option|without xattr support/.test(result.stderr))
    return false;
  if (result.status === 0) return true;
  const why = result.stderr.trim();
  throw new TrueupError(
    'ACCESS_DENIED',
    unpinned(`Cannot write ${first.path} without losing its ACL or extended attributes.\n${why}`),
    { hint: 'The file was left as it was. Run trueup as root, or take those off the file.' },
  );
}
