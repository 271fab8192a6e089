// Writes the edits of all the tasks that are ready for one file together.

import { errorCode } from '../system/errors.js';
import { addressOf, machineOf } from '../system/host.js';
import { editText, type TextEdit } from './edit-text.js';
import { explainRefusal, Refusal, validatorFor, type Validated } from './refusals.js';
import { TextFile } from './text-file.js';

export type LineEdit = TextEdit &
  Validated & {
    /** Whether it writes a secret, so that a new file is private. */
    readonly isSecret: boolean;
  };

type Errors = ReadonlyMap<LineEdit, unknown>;

/** The last write of each file. By address, since the roots of two connections may hold one file. */
const turns = new Map<string, Promise<unknown>>();

function inTurn<T>(address: string, work: () => Promise<T>): Promise<T> {
  const turn = (turns.get(address) ?? Promise.resolve()).then(work);
  const ended = turn.catch(() => {});
  turns.set(address, ended);
  void ended.then(() => turns.get(address) === ended && turns.delete(address));
  return turn;
}

/** Reads, edits and writes a file while no other task does, so that no edit is lost. */
export async function editLines(path: string, edit: LineEdit): Promise<void> {
  const { ctx } = edit;
  const own = { edit, errors: undefined as Errors | undefined };
  await ctx.batch(`host lines ${path}`, own, async (items) => {
    const edits = items.map((item) => item.edit);
    const errors = await inTurn(addressOf(ctx, path), () => writeOrRetry(path, edits));
    for (const item of items) item.errors = errors;
  });
  if (own.errors?.has(edit)) throw own.errors.get(edit);
}

/** Left to the engine, each task would try again at a time of its own, and so write by itself. */
const TRIES = 5;

async function writeOrRetry(path: string, edits: readonly LineEdit[]): Promise<Errors> {
  for (let tries = 1; ; tries++) {
    try {
      return await write(path, edits);
    } catch (error) {
      const isRace = ['TRY_AGAIN_LATER', 'OCCUPIED'].includes(errorCode(error) ?? '');
      if (!isRace || tries === TRIES) throw error;
    }
  }
}

async function write(path: string, edits: readonly LineEdit[]): Promise<Errors> {
  const errors = new Map<LineEdit, unknown>();
  const unfailed = (): LineEdit[] => edits.filter((edit) => !errors.has(edit));
  for (const edit of edits) {
    try {
      edit.ctx.assertWritable(`edit ${path}`);
    } catch (error) {
      errors.set(edit, error);
    }
  }
  const reader = unfailed()[0];
  if (!reader) return errors;
  const original = await TextFile.read(reader.ctx, path);
  const edited = editText(original, unfailed());
  for (const [edit, error] of edited.errors) errors.set(edit, error);

  const made = unfailed();
  const [before, after] = [original.bytes, edited.file.bytes];
  if (!made[0] || after.equals(before)) return errors;
  const { ctx } = made[0];
  const validate = validatorFor(ctx, made);
  const mode = made.some(({ isSecret }) => isSecret) ? 0o600 : undefined;
  const options = original.exists ? { replace: true } : { mode };
  try {
    const basedOn = original.exists ? before : undefined;
    await machineOf(ctx).writeFile(ctx, path, [after], { ...options, basedOn, validate });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const explained = await explainRefusal({ ctx, original, options, edits: made }, error);
    for (const edit of made) errors.set(edit, explained(edit));
  }
  return errors;
}
