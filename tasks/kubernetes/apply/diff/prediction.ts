import type { Context } from '../../../../src/index.js';
import {
  ApiError,
  classifyError,
  explainRefusal,
  isAdmissionRefusal,
  isValidationFailure,
} from '../../client/api-error.js';
import type { Json } from '../../client/plain-data.js';
import { findSuspects } from './exclusions.js';
import { isImmutableChange } from './immutable.js';
import { mergeDeclared, mergePatch, removeUndeclared } from './local-apply.js';
import type { ManagedFields } from './managed-fields.js';
import type { ObjectRef } from '../read-object.js';
import { classifyRefusal, mayBeFreed } from '../checks/refusals.js';
import { dryRunApply, dryRunPatch } from '../write-object.js';

export const NO_DRY_RUN = /does not support dry run/;

/** What the server says that an update would do, if it takes over as `fields` says. */
export type Prediction = { readonly fields: ManagedFields } & (
  | { readonly outcome: 'stored'; readonly object: Json }
  | { readonly outcome: 'immutable'; readonly error: ApiError }
  /** `unavailable`: there can be no dry run. `premature`: a dependency has yet to be applied. */
  | { readonly outcome: 'unavailable' | 'premature' }
);

const orRefusal = (request: Promise<Json>): Promise<Json | ApiError> =>
  request.catch((error: unknown) => {
    if (error instanceof ApiError && classifyError(error) !== 'retry') return error;
    throw error;
  });

/** Asks the server by dry run. Throws if it would refuse the update, other than as immutable. */
export async function predictUpdate(
  ctx: Context,
  ref: ObjectRef,
  object: Json,
  live: Json,
  fields: ManagedFields,
): Promise<Prediction> {
  let answer: Json | ApiError;
  try {
    answer = await dryRunWithTakeover(ctx, ref, object, live, fields);
  } catch (error) {
    if (!(error instanceof ApiError && isPremature(ctx))) throw error;
    return { outcome: 'premature', fields };
  }
  if (!(answer instanceof ApiError)) return { outcome: 'stored', object: answer, fields };
  if (await isImmutableChange(ctx, ref, answer))
    return { outcome: 'immutable', error: answer, fields };
  // The plan puts a holder that gives way first, and refuses if it stays.
  const isHeld =
    ctx.phase === 'plan' && answer.status === 422 && classifyRefusal(answer) === 'held';
  if (isHeld && (await mayBeFreed(ctx, ref, object, answer)))
    return { outcome: 'premature', fields };

  const suspects = isValidationFailure(answer)
    ? findSuspects(ref.served, object, live, fields)
    : [];
  for (const suspect of suspects) {
    const more = fields.taking(suspect);
    const result = await dryRunLocally(ctx, ref, object, live, more);
    if (!(result instanceof ApiError)) return { outcome: 'stored', object: result, fields: more };
  }
  if (classifyError(answer) === 'denied' || NO_DRY_RUN.test(answer.message))
    return { outcome: 'unavailable', fields };
  if (isPremature(ctx)) return { outcome: 'premature', fields };
  throw explainRefusal(answer);
}

/** A dependency that is not applied yet, such as its definition, may make the object valid. */
export const isPremature = (ctx: Context): boolean => ctx.provisional && ctx.phase === 'plan';

async function dryRunWithTakeover(
  ctx: Context,
  ref: ObjectRef,
  object: Json,
  live: Json,
  fields: ManagedFields,
): Promise<Json | ApiError> {
  const applied = await orRefusal(dryRunApply(ctx, ref, object));
  if (!fields.takesOver) return applied;
  // The server's own merge is the better start, unless a field in the way has spoilt it.
  if (!(applied instanceof ApiError))
    return dryRunLocally(ctx, ref, object, live, fields, fields.takesFields ? undefined : applied);
  // The server quotes all of a patch that it cannot decode, so only what it has decoded is sent.
  const isDecoded = isValidationFailure(applied) || isAdmissionRefusal(applied);
  return isDecoded ? dryRunLocally(ctx, ref, object, live, fields) : applied;
}

function dryRunLocally(
  ctx: Context,
  ref: ObjectRef,
  object: Json,
  live: Json,
  { own, others, all }: ManagedFields,
  merged = mergeDeclared(live, object, all),
): Promise<Json | ApiError> {
  const declared = { metadata: {}, ...object };
  const result = removeUndeclared(merged, declared, own, others) as Json;
  return orRefusal(dryRunPatch(ctx, ref, mergePatch(live, result)));
}
