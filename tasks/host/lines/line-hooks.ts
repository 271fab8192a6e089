// The hooks of a `Line` that read or write the host.
import {
  isKnown,
  type ChangeSet,
  type Context,
  type Found,
  type Task,
} from '../../../src/index.js';
import { refuseIfMember } from '../files/members.js';
import { needsOfPath } from '../files/path-task.js';
import { isPrivateFile, warnIfSecretIsExposed } from '../files/privacy.js';
import { followRuleAbove } from '../files/recursive/follow-rule.js';
import { checkValidateCommand } from '../files/validation.js';
import { refuseIfNeeded, refuseRemovals } from '../system/errors.js';
import { addressOf, realPathOf } from '../system/host.js';
import { findRewrite } from './backrefs.js';
import { checkEdit, checkFields, noteCreation, noteOtherSections } from './checks.js';
import type { Declaration } from './declared-lines.js';
import type { Change } from './edit-text.js';
import { editLines } from './line-edits.js';
import { isBlock, textOf } from './line-spec.js';
import { checkRemoval, needsOf, partOf, refuseOrphanedSettings, rivalNeeds } from './removal.js';
import { findLines, findMeant, lineNumbers } from './scope.js';
import { warnIfOverridden } from './sshd-includes.js';
import { TextFile } from './text-file.js';

/** The fields of a `Line`. */
interface LineFields extends Task {
  readonly path: string;
  readonly line?: string;
  readonly match?: string;
  block?: string;
  readonly comment: string;
  readonly section?: string;
  readonly before?: string;
  readonly after?: string;
  readonly backrefs?: boolean;
  readonly validate?: string[];
}

export async function needsOfLine(ctx: Context, task: LineFields): Promise<string[]> {
  const [file, needs] = await Promise.all([read(ctx, task), needsOfPath(ctx, task.path)]);
  const address = addressOf(ctx, file.path);
  return [address, ...needsOf(file, task).map((part) => `${address}#${part}`), ...needs];
}

export async function locateLine(ctx: Context, task: LineFields): Promise<string> {
  return `${addressOf(ctx, await realPath(ctx, task))}#${partOf(task)}`;
}

export async function isSameLine(
  ctx: Context,
  task: LineFields,
  former: LineFields,
): Promise<boolean> {
  if (isBlock(task) || isBlock(former)) return false;
  const [file, formerPath] = await Promise.all([read(ctx, task), realPath(ctx, former)]);
  if (file.path !== formerPath) return false;
  const [was, is] = [findLines(file, former), findMeant(file, task)];
  // Of several copies, nothing tells whether the one that is now meant is the stack's.
  return was.length === 1 && is.includes(was[0]!);
}

export async function findLine(
  ctx: Context,
  task: LineFields,
  declared: Declaration,
): Promise<Found<LineFields> | undefined> {
  const file = await read(ctx, task);
  // With nothing to rewrite it is met, so it is never missing. `checkChanges` finds what is due.
  if (task.backrefs) return { line: task.line };
  const found = findMeant(file, task).map((position) => file.lines[position]!);
  if (found.length === 0) {
    if (declared.isAbsent && ctx.phase === 'plan') noteOtherSections(ctx, file, task);
    return undefined;
  }
  if (!isBlock(task)) return { line: found[0] };
  const text = found.slice(1, -1).map((line) => `${line}\n`);
  return { block: text.join('') };
}

export async function checkLine(
  ctx: Context,
  task: LineFields,
  changes: ChangeSet<LineFields>,
  declared: Declaration,
): Promise<void> {
  const { path, line, match, block, section, before, after, backrefs } = task;
  refuseRemovals(changes);
  checkFields(task);
  checkValidateCommand(task.validate);
  if (isKnown(path)) await refuseIfUnpacked(ctx, task);
  if (changes.actual && changes.changed && (await isPrivateFile(ctx, await realPath(ctx, task))))
    changes.withhold(isBlock(task) ? 'block' : 'line');
  if (isKnown(path) && changes.has('block') && changes.isSecret('block'))
    await warnIfSecretIsExposed(
      ctx,
      await realPath(ctx, task),
      'Give a File for that path a mode.',
    );
  if (!isKnown([path, line, match, block, section, before, after, backrefs])) return;
  const file = await read(ctx, task);
  if (!backrefs) {
    const placed = { ...declared, spec: task };
    const move = checkEdit(ctx, file, placed, changes.changed);
    if (move) changes.add(move);
    if (declared.besidePackages) noteCreation(ctx, file, task);
    if (changes.changed && ctx.phase !== 'verify') await warnIfOverridden(ctx, file, placed);
    return;
  }
  const rewrite = findRewrite(file, task);
  if (!rewrite) return;
  const reason = `made from ${lineNumbers([rewrite.position])}`;
  const [actual, expected] = (await isPrivateFile(ctx, file.path))
    ? ['(private line)', '(rewritten)']
    : [rewrite.from, rewrite.to];
  changes.add({ path: 'line', actual, expected, reason });
}

export function writeLine(
  ctx: Context,
  task: LineFields,
  changes: ChangeSet<LineFields>,
  declared: Declaration,
): Promise<void> {
  if (task.backrefs) return write(ctx, task, declared, { kind: 'rewrite' });
  const marker = (word: string): string => `${task.comment} ${word} trueup: ${task.name}`;
  // What only moves keeps its text, which `ignore` may have left unlike the declared one.
  const kept = changes.has('line') || changes.has('block') ? undefined : changes.actual;
  task.block ??= kept?.block;
  const text = textOf(kept ?? task);
  const lines = isBlock(task) ? [marker('BEGIN'), ...text, marker('END')] : text;
  const kind = changes.actual ? 'update' : 'create';
  return write(ctx, task, declared, { kind, lines }, changes.isSecret('block'));
}

export async function checkDeletion(
  ctx: Context,
  task: LineFields,
  doomed: ReadonlySet<string>,
  declared: Declaration,
): Promise<void> {
  const file = await read(ctx, task);
  if (declared.isAbsent) await refuseIfUnpacked(ctx, task);
  const prefix = `${addressOf(ctx, file.path)}#`;
  const positions = findLines(file, task);
  for (const part of ['contents', ...rivalNeeds(file, task, positions)])
    refuseIfNeeded(ctx.neededBy(prefix + part));
  checkRemoval(file, task, positions, declared.isAbsent);
  refuseOrphanedSettings(file, task, positions, () =>
    [...doomed].flatMap((one) => (one.startsWith(prefix) ? one.slice(prefix.length) : [])),
  );
}

/** All that is between a block's markers goes, and someone else may have written there. */
export async function describeDeletion(
  ctx: Context,
  task: LineFields,
  { nearSecret }: Declaration,
): Promise<[string, string][]> {
  if (!isBlock(task)) return [];
  const file = await read(ctx, task);
  const lines = findLines(file, task).slice(1, -1);
  if (lines.length === 0) return [];
  const isHidden =
    nearSecret ||
    (await isPrivateFile(ctx, file.path)) ||
    (await ctx.holdsSecret(addressOf(ctx, file.path)));
  const count = `(${lines.length} private line${lines.length === 1 ? '' : 's'})`;
  return [['block', isHidden ? count : lines.map((at) => `${file.lines[at]}\n`).join('')]];
}

export function deleteLine(ctx: Context, task: LineFields, declared: Declaration): Promise<void> {
  return write(ctx, task, declared, { kind: 'remove', isAbsent: declared.isAbsent });
}

function realPath(ctx: Context, task: LineFields): Promise<string> {
  return realPathOf(ctx, task.path, { follow: true });
}

function refuseIfUnpacked(ctx: Context, task: LineFields): Promise<void> {
  return refuseIfMember(ctx, () => realPath(ctx, task), { isUpdate: false });
}

async function read(ctx: Context, task: LineFields): Promise<TextFile> {
  return TextFile.shared(ctx, await realPath(ctx, task));
}

async function write(
  ctx: Context,
  task: LineFields,
  declared: Declaration,
  change: Change,
  isSecret = false,
): Promise<void> {
  const { rank, peers, nearSecret } = declared;
  const edit = { ...change, spec: task, rank, peers, ctx, validate: task.validate, isSecret };
  const path = await realPath(ctx, task);
  const holdsSecret = (): Promise<boolean> => ctx.holdsSecret(addressOf(ctx, path));
  await editLines(path, { ...edit, nearSecret: nearSecret || isSecret, holdsSecret });
  if (change.kind === 'create') await followRuleAbove(ctx, task, path);
}
