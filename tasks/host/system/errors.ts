import { TrueupError } from '../../../src/index.js';

export const errorCode = (error: unknown): string | undefined =>
  (error as NodeJS.ErrnoException | undefined)?.code;

export const invalid = (detail: string, hint?: string): TrueupError =>
  new TrueupError('INVALID_VALUE', detail, { hint });

/** Refuses `ABSENT` in any field, for task types that cannot remove a single field. */
export function refuseRemovals({ removed: [path] }: { removed: readonly string[] }): void {
  if (path === undefined) return;
  throw invalid(
    `${path} cannot be ABSENT.`,
    'Leave it out if any value will do. To remove the whole thing, add it with { absent: true }.',
  );
}

/** Refuses a deletion if `ctx.neededBy` has named a task. */
export function refuseIfNeeded(neededBy: string | undefined): void {
  if (neededBy !== undefined)
    throw new TrueupError('DELETE_REFUSED', `It is needed by ${neededBy}.`, {
      hint: 'Remove that task too.',
    });
}
