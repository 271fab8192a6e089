// What a repository that is to be written tells the other tasks of its run.
import type { Context } from '../../../../src/index.js';
import { runNotes } from '../run-notes.js';
import type { Write } from './drafts.js';
import type { RepositoryFormat, Rival } from './format.js';
import { verifyRepository } from './writes.js';

/** Lets the plan of the packages see its lists, and a rival see that it works. */
export async function notePlanned(
  ctx: Context,
  format: RepositoryFormat,
  write: Write,
  rivals: readonly Rival[],
): Promise<void> {
  const { name, text, credentials } = write.draft;
  const path = credentials === undefined ? undefined : format.credentialsPathOf?.(name);
  (await runNotes(ctx)).repositories.set(ctx.task, {
    file: format.fileOf(name),
    text,
    key: write.key,
    credentials: path === undefined ? undefined : { path, text: credentials ?? '' },
    rivals: rivals.map((rival) => rival.path),
    verify: (other) => verifyRepository(other, format, write),
  });
}

/** Throws unless each planned repository that this file is in the way of can be used. */
export async function verifySuccessors(ctx: Context, file: string): Promise<void> {
  for (const planned of (await runNotes(ctx)).repositories.values())
    if (planned.rivals.includes(file)) await planned.verify(ctx);
}
