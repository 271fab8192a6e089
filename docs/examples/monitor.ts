// A task type whose objects get their IDs from the server, on an HTTP API that lists them in pages:
// the checks of an uptime service. Nothing but a marker says which object is a task's.
import { Connection, field, READ_MARKER, t, Task, task, WRITE_MARKER } from 'trueup';
import type { ChangeSet, Context, ErrorClass, Found, Installation, Target } from 'trueup';

/** A monitor as the API has it. `metadata` is free text by key, and holds the marker. */
interface ApiMonitor {
  id: string;
  url: string;
  region: string;
  intervalSeconds: number;
  metadata: Record<string, string>;
}

interface Call {
  signal: AbortSignal;
  body?: object;
  headers?: Record<string, string>;
}

class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Only a 404 means that an object is missing. Any other failure must reach the engine. */
function unlessMissing(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}

export class Uptime extends Connection {
  static override readonly kind = 'uptime';
  readonly #url: string;
  readonly #token: string;

  constructor(options: { name?: string; url: string; token: string }) {
    super(options);
    this.#url = options.url;
    this.#token = options.token;
  }

  /** The account, since one URL serves many, and a token may be renewed. */
  async target(signal: AbortSignal): Promise<Target> {
    const { id, name } = await this.#send<{ id: string; name: string }>('GET', '/account', {
      signal,
    });
    return { id, label: name };
  }

  /** The engine does the backing off. A request that got no answer is safe to repeat: see `apply`. */
  override classify(error: unknown): ErrorClass | undefined {
    if (!(error instanceof ApiError)) return undefined;
    if (error.status === 401 || error.status === 403) return 'denied';
    return [0, 429, 502, 503, 504].includes(error.status) ? 'retry' : undefined;
  }

  /** One listing serves all tasks, so it runs under the signal of the run, and not of one task. */
  monitors(ctx: Context): Promise<Map<string, ApiMonitor>> {
    return ctx.share('monitors', async (signal) => {
      // By ID, since a monitor may be on two pages if the list moves meanwhile.
      const all = new Map<string, ApiMonitor>();
      // A page may be short or empty. Only a missing cursor is the end.
      for (let query: string | undefined = ''; query !== undefined;) {
        const page: { items: ApiMonitor[]; next?: string } = await this.#send(
          'GET',
          `/monitors${query}`,
          { signal },
        );
        for (const monitor of page.items) all.set(monitor.id, monitor);
        query = page.next ? `?cursor=${encodeURIComponent(page.next)}` : undefined;
      }
      return all;
    });
  }

  write<T>(ctx: Context, method: string, path: string, body?: object, headers = {}): Promise<T> {
    ctx.assertWritable(`${method} ${path}`);
    return this.#send(method, path, { signal: ctx.signal, body, headers });
  }

  async #send<T>(method: string, path: string, { signal, body, headers }: Call): Promise<T> {
    const request = new Request(this.#url + path, {
      method,
      signal,
      headers: {
        authorization: `Bearer ${this.#token}`,
        'content-type': 'application/json',
        ...headers,
      },
      body: body && JSON.stringify(body),
    });
    const [status, text] = await fetch(request)
      .then(async (response) => [response.status, await response.text()] as const)
      .catch((error: Error) => {
        signal.throwIfAborted();
        throw new ApiError(0, `${method} ${path} got no answer: ${error.cause ?? error}`);
      });
    if (status >= 300) throw new ApiError(status, `${method} ${path} gave ${status}: ${text}`);
    return JSON.parse(text || '{}') as T;
  }
}

/** Names the installation and the task. */
const markerFor = ({ installation: { stack, place }, task }: Context): Record<string, string> => ({
  'trueup-stack': stack,
  'trueup-place': place ?? '',
  'trueup-task': task,
});

const hasMarker = (ctx: Context, metadata: Record<string, string> = {}): boolean =>
  Object.entries(markerFor(ctx)).every(([key, value]) => metadata[key] === value);

const pathOf = ({ id }: Found<Monitor>): string => `/monitors/${encodeURIComponent(id!)}`;

@task('acme.Monitor')
export class Monitor extends Task {
  @field(t.string, { required: true }) url!: string;
  @field(t.enum(['eu', 'us']), { immutable: true }) region?: string;
  @field(t.integer) intervalSeconds?: number;
  @field(t.string, { id: true }) id?: string;
  @field(t.map(t.string), { output: true }) metadata?: Record<string, string>;

  /** By the ID if there is one, else by the marker. It returns every match, and never picks one. */
  async find(ctx: Context): Promise<Found<Monitor>[]> {
    const all = await ctx.use(Uptime).monitors(ctx);
    if (this.id !== undefined) return [all.get(this.id) ?? []].flat();
    return [...all.values()].filter(({ metadata }) => hasMarker(ctx, metadata));
  }

  /** A renamed task still has its object, by the recorded ID. The marker has to follow. */
  override async checkChanges(ctx: Context, changes: ChangeSet<Monitor>): Promise<void> {
    if (changes.actual && ctx.owned && !this.isMarked(ctx, changes.actual))
      changes.add({ path: 'metadata', reason: 'its marker names another task' });
  }

  async apply(ctx: Context, changes: ChangeSet<Monitor>): Promise<Found<Monitor> | void> {
    const api = ctx.use(Uptime);
    const { url, region, intervalSeconds } = changes.values;
    if (changes.actual) {
      const metadata = changes.has('metadata') ? markerFor(ctx) : undefined;
      await api.write(ctx, 'PATCH', pathOf(changes.actual), { url, intervalSeconds, metadata });
      return;
    }
    // The marker is in the create call, so no crash leaves a monitor that cannot be found. With the
    // token, a second try is harmless even if the first is not in the listing yet.
    const body = { url, region, intervalSeconds, metadata: markerFor(ctx) };
    const headers = { 'idempotency-key': ctx.idempotencyToken };
    const { id } = await api.write<ApiMonitor>(ctx, 'POST', '/monitors', body, headers);
    return { id };
  }

  override async delete(ctx: Context, actual: Found<Monitor>): Promise<void> {
    await ctx.use(Uptime).write(ctx, 'DELETE', pathOf(actual)).catch(unlessMissing);
  }

  override isMarked(ctx: Context, { metadata }: Found<Monitor>): boolean {
    return hasMarker(ctx, metadata);
  }

  override [READ_MARKER](_: Context, { metadata = {} }: Found<Monitor>): Installation | undefined {
    const { 'trueup-stack': stack, 'trueup-place': place } = metadata;
    return stack ? { stack, place: place || undefined } : undefined;
  }

  /** For `{ adopt: true }`. The API merges `metadata`, so the keys of others stay. */
  override async [WRITE_MARKER](ctx: Context, actual: Found<Monitor>): Promise<void> {
    await ctx.use(Uptime).write(ctx, 'PATCH', pathOf(actual), { metadata: markerFor(ctx) });
  }
}
