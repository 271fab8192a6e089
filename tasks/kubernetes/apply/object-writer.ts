import { TrueupError, TryAgainLater, type Context } from '../../../src/index.js';
import { explainRefusal, hasStatus } from '../client/api-error.js';
import { CRD, groupKind } from '../client/discovery.js';
import type { Json } from '../client/plain-data.js';
import { resolveRef, type ObjectName } from './object-name.js';
import { notServed } from './checks/prerequisites.js';
import { awaitEstablished, create, update } from './write-object.js';

/** How long a write waits for a namespace or a kind that another task may be about to create. */
const MISSING_PREREQUISITE_WAIT = 10_000;

/** What a diff has prepared to be sent. */
export interface PreparedWrite {
  readonly object: Json;
  readonly repeatsLiveValues: boolean;
}

/** Writes one task's object, over as many tries as the engine makes. */
export class ObjectWriter {
  #firstMiss: number | undefined;

  /** Updates `live`, or creates the object if there is none. Resolves to what was stored. */
  async write(
    ctx: Context,
    name: ObjectName,
    { object, repeatsLiveValues }: PreparedWrite,
    live: Json | undefined,
  ): Promise<Json> {
    const [ref, kind] = [await resolveRef(ctx, name), name.kind];
    if (ref?.served.apiVersion !== kind.apiVersion)
      throw this.#retryBriefly(notServed(kind, ref?.served));
    const written = await (
      live ? update(ctx, ref, object, live, repeatsLiveValues) : create(ctx, ref, object)
    ).catch((error) => {
      if (!hasStatus(error, 404)) throw explainRefusal(error);
      const hint = 'Declare or create its namespace.';
      throw this.#retryBriefly(
        new TrueupError('NOT_FOUND', `It cannot be written: ${error.message}.`, { hint }),
      );
    });
    if (groupKind(kind) === CRD) await awaitEstablished(ctx, ref);
    return written;
  }

  /** Turns the error into a retry, until the wait for a missing prerequisite is over. */
  #retryBriefly(error: TrueupError): TrueupError {
    this.#firstMiss ??= performance.now();
    return performance.now() - this.#firstMiss < MISSING_PREREQUISITE_WAIT
      ? new TryAgainLater(error.detail)
      : error;
  }
}
