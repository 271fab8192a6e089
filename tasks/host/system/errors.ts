import { TrueupError } from '../../../src/index.js';

export const invalid = (detail: string, hint?: string): TrueupError =>
  new TrueupError('INVALID_VALUE', detail, { hint });

/** For tasks none of whose fields can be taken away by itself. */
export function refuseRemovals({ removed: [path] }: { removed: readonly string[] }): void {
  if (path === undefined) return;
  throw invalid(
    `${path} cannot be ABSENT.`,
    'Leave it out if any value will do. To remove the whole thing, add it with { absent: true }.',
  );
}

/** Keeps something from being deleted if a declared task needs it. */
export function refuseIfNeeded(needer: string | undefined): void {
  if (needer !== undefined)
    throw new TrueupError('DELETE_REFUSED', `It is needed by ${needer}.`, {
      hint: 'Remove that task too.',
    });
}
