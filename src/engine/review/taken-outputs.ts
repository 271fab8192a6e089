// Binds a plan to the outputs of other stacks that it was made with.
import { createHash } from 'node:crypto';
import { TrueupError } from '../../core/errors.js';
import { describeValue } from '../../diff/display/describe.js';
import { toPlain, type Plain } from '../../diff/display/plain.js';
import { isMasked } from '../outputs/resolve-output.js';
import type { Run } from '../run/run.js';

/** An output of another stack, as a saved plan has it. */
export interface SavedOutput {
  readonly stack: string;
  readonly output: string;
  /** With secrets masked. */
  readonly value: Plain;
}

export interface TakenOutput extends SavedOutput {
  /** Of a value that holds a secret. It never leaves memory. */
  readonly digest?: string;
}

export function takenOutputs({ otherOutputs, redactor }: Run): TakenOutput[] {
  return [...otherOutputs.readings].flatMap(([{ name: stack }, readings]) =>
    [...readings].flatMap(([output, reading]): TakenOutput | [] => {
      if (reading.error) return [];
      // The run may have learned since the read that the value is a secret.
      const value = redactor.occursIn(reading.shown) ? { $: 'secret' } : reading.shown;
      if (!isMasked(value)) return { stack, output, value };
      const text = JSON.stringify(toPlain(reading.real));
      return { stack, output, value, digest: createHash('sha256').update(text).digest('hex') };
    }),
  );
}

export const toSaved = ({ stack, output, value }: TakenOutput): SavedOutput => ({
  stack,
  output,
  value,
});

const isSame = (a: TakenOutput, b: TakenOutput): boolean =>
  JSON.stringify(a.value) === JSON.stringify(b.value) &&
  (a.digest === undefined || b.digest === undefined || a.digest === b.digest);

/** Throws `PLAN_STALE` if an output that both plans have read has another value now. */
export function checkSameOutputs(
  reviewed: readonly TakenOutput[],
  now: readonly TakenOutput[],
): void {
  const problems = now.flatMap((one) => {
    // Stacks of one name may differ in their inventories.
    const before = reviewed.filter(
      ({ stack, output }) => stack === one.stack && output === one.output,
    );
    if (!before[0] || before.some((other) => isSame(other, one))) return [];
    const [is, was] = [one, before[0]].map(({ value }) => describeValue(value, 60));
    const how = is === was ? 'has changed' : `is now ${is}, and the plan had ${was}`;
    return `The output ${one.output} of the stack ${one.stack} ${how}.`;
  });
  if (problems.length === 0) return;
  const detail = [
    'Things have moved since the plan was made, so nothing was written.',
    ...problems,
  ];
  throw new TrueupError('PLAN_STALE', detail.join('\n'), {
    hint: 'Plan again, and review the new plan.',
  });
}
