import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, hasStatus } from './api-error.js';
import { textAt, valueAt, type Json } from './plain-data.js';
import type { ApiRequest } from './transport.js';

/** The methods of the connection that `listAndWatch` uses. */
export interface WatchClient {
  snapshot(call: Pick<ApiRequest, 'path' | 'signal'>): Promise<{ items: Json[]; version?: string }>;
  stream(call: ApiRequest): AsyncIterable<Json>;
}

export interface Listener {
  /** Every object of the collection: at the start, and whenever events have been lost. */
  listed(objects: readonly Json[]): void;
  changed(object: Json, deleted: boolean): void;
  /** The user may not list or watch it. It is tried again after a while. */
  denied(error: ApiError): void;
}

/** Shorter than the transport's idle timeout, so only a dead connection reaches that. */
const WATCH_SECONDS = '60';
const FIRST_PAUSE = 100;
const LONGEST_PAUSE = 2000;
const DENIED_PAUSE = 60_000;

/** Lists a collection and follows it from there until `signal` aborts, through every failure. */
export async function listAndWatch(
  client: WatchClient,
  path: string,
  listener: Listener,
  signal: AbortSignal,
): Promise<void> {
  let resourceVersion: string | undefined;
  for (let pause = FIRST_PAUSE; !signal.aborted;) {
    const began = performance.now();
    let denied = false;
    try {
      if (resourceVersion === undefined) {
        const { items, version } = await client.snapshot({ path, signal });
        listener.listed(items);
        resourceVersion = version;
      }
      const options = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: WATCH_SECONDS };
      const query = { ...options, resourceVersion };
      for await (const event of client.stream({ path, query, signal })) {
        const object = event.object as Json;
        if (event.type === 'ERROR')
          throw new ApiError(Number(valueAt(object, 'code')), path, object);
        resourceVersion = textAt(object, 'metadata', 'resourceVersion') ?? resourceVersion;
        if (event.type !== 'BOOKMARK') listener.changed(object, event.type === 'DELETED');
      }
    } catch (error) {
      // Resume after a dropped connection. List again after an error such as an expired version.
      if (error instanceof ApiError) resourceVersion = undefined;
      // A server that is starting refuses everyone for a moment, so report only a repeated refusal.
      denied = hasStatus(error, 403, 405) && pause === LONGEST_PAUSE;
      if (denied) listener.denied(error as ApiError);
    }
    pause =
      performance.now() - began > LONGEST_PAUSE ? FIRST_PAUSE : Math.min(2 * pause, LONGEST_PAUSE);
    const ms = (denied ? DENIED_PAUSE : pause) * (0.5 + Math.random() / 2);
    await sleep(ms, undefined, { signal }).catch(() => {});
  }
}
