import type { Context } from '../../../src/index.js';
import { TextFile, type Replacement } from './text-file.js';

/** One task's change to a shared file. */
export interface LineEdit {
  readonly ctx: Context;
  /** The positions of the lines that `lines` replace. It may throw, which fails this edit alone. */
  readonly locate: (file: TextFile) => readonly number[];
  readonly lines: readonly string[];
  readonly modeIfNew: number | undefined;
}

interface Pending extends LineEdit {
  error?: Error;
}

/** The edits of one file that have not ended. */
interface Queue {
  last: Promise<unknown>;
  length: number;
  /** How many of them are in a batch. Later ones must not overtake those. */
  batched: number;
}

/** By real path, and not by connection, since two roots may hold the same file. */
const queues = new Map<string, Queue>();

/** So many edits may queue to be written one by one. A batch for more is worth waiting for. */
const MAX_UNBATCHED = 4;

/** Reads, edits and writes a file while no other task does, so that no edit is lost. */
export async function editLines(path: string, edit: LineEdit): Promise<void> {
  const queue = queues.get(path) ?? { last: Promise.resolve(), length: 0, batched: 0 };
  queues.set(path, queue);
  const inTurn = (edits: readonly Pending[]): Promise<void> => {
    const turn = queue.last.then(() => writeEdits(path, edits));
    queue.last = turn.catch(() => {});
    return turn;
  };
  const pending: Pending = { ...edit };
  const isBatched = ++queue.length > MAX_UNBATCHED || queue.batched > 0;
  if (isBatched) queue.batched++;
  try {
    await (isBatched ? edit.ctx.batch(`host lines ${path}`, pending, inTurn) : inTurn([pending]));
  } finally {
    if (isBatched) queue.batched--;
    if (--queue.length === 0) queues.delete(path);
  }
  if (pending.error) throw pending.error;
}

async function writeEdits(path: string, edits: readonly Pending[]): Promise<void> {
  let file = TextFile.read(path);
  let replacements: Replacement[] = [];
  const taken = new Set<number>();
  const accepted: Pending[] = [];
  for (const edit of edits) {
    try {
      edit.ctx.assertWritable(`edit ${path}`);
      let positions = edit.locate(file);
      // An edit of lines that an earlier one has changed has to see that change.
      if (positions.some((position) => taken.has(position))) {
        file = file.replace(replacements);
        replacements = [];
        taken.clear();
        positions = edit.locate(file);
      }
      if (positions.length + edit.lines.length === 0) continue;
      for (const position of positions) taken.add(position);
      replacements.push({ positions, lines: edit.lines });
      accepted.push(edit);
    } catch (error) {
      edit.error = error as Error;
    }
  }
  const strictest = accepted.find(({ modeIfNew }) => modeIfNew !== undefined);
  if (accepted[0]) await file.replace(replacements).write(accepted[0].ctx, strictest?.modeIfNew);
}
