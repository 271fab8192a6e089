import { KIND, kindOf } from './brands.js';
import { hide, isObject } from './objects.js';
import { formatSite, type Site } from './site.js';

/** Stable names for what can go wrong. docs/errors.md explains each. */
export type ErrorCode =
  | 'ACCESS_DENIED'
  | 'AMBIGUOUS'
  | 'CANCELLED'
  | 'CHECK_FAILED'
  | 'CLASS_MISMATCH'
  | 'CONDITION_BROKEN'
  | 'CONNECTION_FAILED'
  | 'CYCLE'
  | 'DELETE_REFUSED'
  | 'DUPLICATE_OBJECT'
  | 'DUPLICATE_TASK'
  | 'IMMUTABLE_FIELD'
  | 'INTERNAL'
  | 'INVALID_DEFINITION'
  | 'INVALID_OPTION'
  | 'INVALID_PLAN'
  | 'INVALID_VALUE'
  | 'INVENTORY_DAMAGED'
  | 'INVENTORY_FAILED'
  | 'INVENTORY_TOO_NEW'
  | 'LOAD_FAILED'
  | 'LOCK_LOST'
  | 'LOCKED'
  | 'MISSING_PACKAGE'
  | 'MULTIPLE_ERRORS'
  | 'NO_CONNECTION'
  | 'NOT_CONVERGED'
  | 'NOT_FOUND'
  | 'NOT_IN_STACK'
  | 'NOT_OWNED'
  | 'OCCUPIED'
  | 'OUTPUT_COERCED'
  | 'OUTPUT_MISSING'
  | 'PLAN_STALE'
  | 'POLICY_DENIED'
  | 'PROTECTED'
  | 'READ_ONLY'
  | 'RESOURCE_UNREADABLE'
  | 'TASK_FAILED'
  | 'TIMEOUT'
  | 'TOO_MANY_DELETES'
  | 'TRY_AGAIN_LATER'
  | 'UNKNOWN_TYPE'
  | 'UNKNOWN_VALUE'
  | 'VALIDATION_FAILED'
  | 'WRONG_TARGET';

/** What a `TrueupError` may say besides its code and its message. */
export interface ErrorDetails {
  /** The cure, as a sentence. */
  readonly hint?: string | undefined;
  /** The key of the task at fault. A run fills this in for errors that a hook throws. */
  readonly task?: string | undefined;
  /** Where that task was declared. */
  readonly site?: Site | undefined;
  readonly cause?: unknown;
  /** The separate failures, where there are several. */
  readonly errors?: readonly TrueupError[] | undefined;
}

/** Every error that the library throws. Test `code`; the wording may change. */
export class TrueupError extends Error {
  readonly code: ErrorCode;
  /** What went wrong, without the location and the hint that `message` adds. */
  declare readonly detail: string;
  declare readonly hint: string | undefined;
  declare readonly task: string | undefined;
  declare readonly site: Site | undefined;
  /** The separate failures where there are several, else empty. */
  declare readonly errors: readonly TrueupError[];

  constructor(code: ErrorCode, detail: string, details: ErrorDetails = {}) {
    const { hint, task, site, cause, errors = [] } = details;
    const location = locationOf(details);
    const lines = [
      `${location && `${location}: `}${detail}`,
      hint,
      ...errors.map((e) => e.message),
    ];
    super(lines.filter(Boolean).join('\n'), cause === undefined ? undefined : { cause });
    this.code = code;
    // Not enumerable: the message includes these, and Node would print them again if uncaught.
    for (const [key, value] of Object.entries({ detail, hint, task, site, errors })) {
      hide(this, key, value);
    }
  }

  get [KIND](): 'error' {
    return 'error';
  }

  override get name(): string {
    return 'TrueupError';
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return this === TrueupError
      ? kindOf(value) === 'error'
      : Function.prototype[Symbol.hasInstance].call(this, value);
  }

  toJSON(): object {
    const { code, detail, hint, task, site, errors } = this;
    return { code, message: detail, hint, task, site, ...(errors.length > 0 && { errors }) };
  }
}

/** Thrown by a hook to have it tried again, with backoff, until the task's deadline. */
export class TryAgainLater extends TrueupError {
  constructor(reason: string, details: Pick<ErrorDetails, 'cause' | 'hint'> = {}) {
    super('TRY_AGAIN_LATER', reason, details);
  }
}

/** `aws.Vpc/main (stack.ts:8)`, or as much of that as is known. */
export function locationOf({ task, site }: ErrorDetails): string {
  if (!site) return task ?? '';
  return task === undefined ? formatSite(site) : `${task} (${formatSite(site)})`;
}

export function messageOf(error: unknown): string {
  if (error instanceof TrueupError) return error.detail;
  if (error instanceof AggregateError && !error.message) {
    return error.errors.map(messageOf).join('; ');
  }
  if (!isObject(error)) return String(error);
  return typeof error.message === 'string'
    ? error.message
    : 'An object with no message was thrown.';
}

/** The `code` of any error, such as `ENOENT`. */
export const codeOf = (error: unknown): unknown => (isObject(error) ? error.code : undefined);

/** One error for several. It keeps their code if they agree. */
export function combine(errors: readonly TrueupError[]): TrueupError {
  const [first] = errors;
  if (first && errors.length === 1) return first;
  const code = first && errors.every((e) => e.code === first.code) ? first.code : 'MULTIPLE_ERRORS';
  return new TrueupError(code, `${errors.length} errors.`, { errors });
}

/** Whatever was thrown, as a `TrueupError`. Anything else is a fault in trueup, so it is `INTERNAL`. */
export const toTrueupError = (cause: unknown): TrueupError =>
  cause instanceof TrueupError ? cause : new TrueupError('INTERNAL', messageOf(cause), { cause });
