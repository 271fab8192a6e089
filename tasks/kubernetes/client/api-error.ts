import { TrueupError, type ErrorClass } from '../../../src/index.js';
import { listAt, textAt } from './plain-data.js';

/** The API server's refusal of a request. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  /** For an invalid object, what is wrong with each field. */
  readonly causes: readonly { field: string; message: string }[];

  /** `answer` is the server's `Status`, if it sent one. */
  constructor(
    readonly status: number,
    request: string,
    answer: unknown,
  ) {
    super(textAt(answer, 'message') ?? `${request} was answered with HTTP ${status}.`);
    this.causes = listAt(answer, 'details', 'causes').map((cause) => ({
      field: textAt(cause, 'field') ?? '',
      message: textAt(cause, 'message') ?? '',
    }));
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is ApiError =>
  error instanceof ApiError && statuses.includes(error.status);

/** Resolves to undefined if the server answers with one of these statuses. */
export async function ignoreStatus<T>(
  request: Promise<T>,
  ...statuses: number[]
): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  }
}

// These match the server's text, because its `Status` does not tell the cases apart: authorization
// and admission both give the reason Forbidden, and a schema error gives no reason at all.

/** The errors with status 500 that are worth a retry. A schema error has that status too. */
const TRANSIENT = /failed calling webhook|etcdserver:|try again|timed? ?out/i;
/** An object that the API server accepts but etcd finds too large is refused with status 500. */
const TOO_LARGE = /request is too large|message larger than max/;
/** How authorization words a refusal, whatever its mode. */
const NO_ACCESS = /User ".*" cannot \w+ (resource|path) /;

/** How the server introduces what a webhook or a policy says. Their own words can be anything. */
const BY_ADMISSION =
  /^admission webhook "[^"]*" denied the request|^\S+ ("[^"]*" )?is forbidden: ValidatingAdmissionPolicy '/;

/** Whether a webhook or an admission policy refused the request, under whatever status. */
export const isAdmissionRefusal = (error: unknown): boolean =>
  error instanceof ApiError && BY_ADMISSION.test(error.message);

/** Whether the server's own validation, or the rules of a definition, refused the object. */
export const isValidationFailure = (error: unknown): boolean =>
  hasStatus(error, 422) && error.causes.length > 0 && !isAdmissionRefusal(error);

export function classifyError(error: unknown): ErrorClass | undefined {
  if (!(error instanceof ApiError)) {
    const code = (error as NodeJS.ErrnoException | undefined)?.code ?? '';
    return ['ECONNRESET', 'EPIPE', 'EAI_AGAIN'].includes(code) ? 'retry' : undefined;
  }
  // The cluster creates this account shortly after the namespace.
  if (error.message.includes('serviceaccount "default" not found')) return 'retry';
  // Admission also answers 403, for a full quota or a policy, and that is not denied access.
  if (error.status === 403)
    return NO_ACCESS.test(error.message) && !isAdmissionRefusal(error) ? 'denied' : undefined;
  if (error.status === 500) {
    const lasting = TOO_LARGE.test(error.message) || error.message.includes('space exceeded');
    return !lasting && TRANSIENT.test(error.message) ? 'retry' : undefined;
  }
  return [409, 410, 429, 502, 503, 504].includes(error.status) ? 'retry' : undefined;
}

/** Turns the refusal of a faulty object into the user's error, and leaves any other as it is. */
export function explainRefusal(error: unknown): unknown {
  const misfit =
    hasStatus(error, 500) &&
    (error.message.includes('failed to create typed patch') || TOO_LARGE.test(error.message));
  const byPolicy = isAdmissionRefusal(error) && classifyError(error) !== 'retry';
  if (!misfit && !byPolicy && !hasStatus(error, 400, 413, 422)) return error;
  return new TrueupError('INVALID_VALUE', `The cluster refuses it: ${(error as Error).message}`, {
    hint: byPolicy ? 'Correct the declaration, or what refuses it.' : 'Correct the declaration.',
  });
}
