// `validate` for a write of many edits, and the search for the edit that it refuses.
import { TrueupError, type Context } from '../../../src/index.js';
import { validateContents } from '../files/validation.js';
import { machineOf } from '../system/host.js';
import type { WriteOptions } from '../system/machine.js';
import { editText, type TextEdit } from './edit-text.js';
import { byRank } from './placement.js';
import type { TextFile } from './text-file.js';

export interface Validated {
  readonly ctx: Context;
  readonly validate: readonly string[] | undefined;
  /** Whether the file may hold a secret, which a validator's output could quote. */
  readonly nearSecret: boolean;
  /** Whether an inventory has recorded a secret in the file. */
  holdsSecret(): Promise<boolean>;
}

type Edit = TextEdit & Validated;

/** A validator's verdict against a text. */
export class Refusal extends Error {}

/** Runs each different validator of these edits once, and throws a `Refusal`. */
export function validatorFor(ctx: Context, edits: readonly Validated[]): WriteOptions['validate'] {
  const commands = new Map(
    edits.flatMap(({ validate }) => (validate ? [[JSON.stringify(validate), validate]] : [])),
  );
  if (commands.size === 0) return undefined;
  let holdsSecret: Promise<boolean> | undefined;
  return async (tempPath) => {
    const secret = await (holdsSecret ??= anyHoldsSecret(edits));
    try {
      for (const argv of commands.values()) await validateContents(ctx, argv, tempPath, { secret });
    } catch (error) {
      const isRefusal = error instanceof TrueupError && error.code === 'VALIDATION_FAILED';
      throw isRefusal ? new Refusal(error.detail) : error;
    }
  };
}

/** The edits are of one file, so the inventories are asked once. */
const anyHoldsSecret = async (edits: readonly Validated[]): Promise<boolean> =>
  edits.some(({ nearSecret }) => nearSecret) || edits[0]!.holdsSecret();

interface RefusedWrite {
  readonly ctx: Context;
  readonly original: TextFile;
  readonly options: WriteOptions;
  readonly edits: readonly Edit[];
}

const ACCEPTED = new Error('The draft was accepted.');

/** Has the validators judge a draft beside the file, as for a write, and never puts it in place. */
async function judge(write: RefusedWrite, some: readonly Edit[]): Promise<Refusal | undefined> {
  const { ctx, original, options, edits } = write;
  const validate = async (tempPath: string): Promise<never> => {
    await validatorFor(ctx, edits)?.(tempPath);
    throw ACCEPTED;
  };
  const { bytes } = editText(original, some).file;
  try {
    await machineOf(ctx).writeFile(ctx, original.path, [bytes], { ...options, validate });
  } catch (error) {
    if (error instanceof Refusal) return error;
    if (error !== ACCEPTED) throw error;
  }
  return undefined;
}

/** Finds by halving the first edit with which the file is refused, and gives each edit its error. */
export async function explainRefusal(
  write: RefusedWrite,
  refusal: Refusal,
): Promise<(edit: Edit) => TrueupError> {
  const edits = [...write.edits].sort(byRank);
  const failed = (detail: string, hint: string): TrueupError =>
    new TrueupError('VALIDATION_FAILED', detail, { hint: `The file was left as it was. ${hint}` });
  const { path } = edits[0]!.spec;
  if (write.original.exists && (await judge(write, []))) {
    const detail = `${path} is refused as it is, too. ${refusal.message}`;
    return () => failed(detail, 'Mend it first, or correct validate.');
  }
  let [accepted, refused, verdict] = [0, edits.length, refusal];
  while (refused - accepted > 1) {
    const middle = (accepted + refused) >> 1;
    const answer = await judge(write, edits.slice(0, middle));
    if (answer) [refused, verdict] = [middle, answer];
    else accepted = middle;
  }
  const guilty = edits[refused - 1]!;
  return (edit) =>
    edit === guilty
      ? failed(`${path} is not valid with this edit. ${verdict.message}`, 'Correct this task.')
      : failed(
          `It was to be written along with ${guilty.ctx.task}, which made ${path} invalid.`,
          'Correct that task.',
        );
}
