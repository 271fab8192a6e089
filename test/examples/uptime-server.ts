// The API behind docs/examples/monitor.ts, on loopback. It is as awkward as its contract allows.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export const TOKEN = 'token-of-the-test';

type Answer = [status: number, body?: unknown];

/** A fault for the next request with this method: a status, or `hang up` after doing the work. */
type Fault = [method: string, fault: number | 'hang up'];

export class UptimeServer {
  readonly monitors = new Map<string, any>();
  /** `METHOD /path`, for each request. */
  readonly log: string[] = [];
  readonly faults: Fault[] = [];
  /** True: what is created stays out of listings until it has been asked for a second time. */
  listsLate = false;
  account = 'acct-1';
  url = '';
  readonly #unlisted = new Set<string>();
  readonly #created = new Map<string, { body: string; id: string }>();
  #last = 0;
  readonly #server = createServer(async (request, response) => {
    this.log.push(`${request.method} ${request.url}`);
    const index = this.faults.findIndex(([method]) => method === request.method);
    const isDue = index >= 0 && request.url !== '/account';
    const fault = isDue ? this.faults.splice(index, 1)[0]![1] : undefined;
    const body = await text(request);
    const [status, answer] =
      typeof fault === 'number' ? [fault, 'fault'] : this.#answer(request, body);
    if (fault === 'hang up') request.socket.destroy();
    else response.writeHead(status).end(answer === undefined ? '' : JSON.stringify(answer));
  });

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  async stop() {
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
  }

  add(fields: object): string {
    const id = `mon/${String(++this.#last).padStart(4, '0')}`;
    this.monitors.set(id, { region: 'eu', intervalSeconds: 60, metadata: {}, ...fields, id });
    return id;
  }

  #answer({ method, url, headers }: IncomingMessage, body: string): Answer {
    if (headers.authorization !== `Bearer ${TOKEN}`) return [401, 'bad token'];
    const { pathname, searchParams } = new URL(url!, this.url);
    const route = `${method} ${pathname}`;
    if (route === 'GET /account') return [200, { id: this.account, name: 'Acme' }];
    if (route === 'GET /monitors') return this.#page(searchParams.get('cursor') ?? 'full+');
    if (route === 'POST /monitors') return this.#create(headers['idempotency-key'] as string, body);
    const monitor = this.monitors.get(
      decodeURIComponent(/^\/monitors\/([^/]+)$/.exec(pathname)?.[1] ?? ''),
    );
    if (!monitor) return [404, 'no such monitor'];
    if (method === 'DELETE') return [this.monitors.delete(monitor.id) ? 204 : 404];
    if (method !== 'PATCH') return [405];
    const { metadata, ...fields } = JSON.parse(body);
    if (!hasOnly(fields, 'url', 'intervalSeconds')) return [400, 'unknown or fixed member'];
    Object.assign(monitor, fields, { metadata: { ...monitor.metadata, ...metadata } });
    return [200, monitor];
  }

  /** Two a page, with an empty page after each, and the last of one page again on the next. */
  #page(cursor: string): Answer {
    const [, kind, from] = /^(full|empty)\+(.*)$/.exec(cursor) ?? [];
    if (from === undefined) return [400, 'bad cursor'];
    if (kind === 'empty') return [200, { items: [], next: `full+${from}` }];
    const rest = [...this.monitors.values()].filter(
      ({ id }) => id >= from && !this.#unlisted.has(id),
    );
    return [200, { items: rest.slice(0, 2), next: rest.length > 2 ? `empty+${rest[1].id}` : null }];
  }

  /** A key is remembered for good, also when its monitor has been deleted. */
  #create(key: string | undefined, body: string): Answer {
    const fields = JSON.parse(body);
    if (!key) return [400, 'no idempotency key'];
    if (!fields.url || !hasOnly(fields, 'url', 'region', 'intervalSeconds', 'metadata'))
      return [400, 'missing or unknown member'];
    const earlier = this.#created.get(key);
    if (earlier && earlier.body !== body) return [422, 'that key was used for another request'];
    const id = earlier?.id ?? this.add(fields);
    this.#created.set(key, { body, id });
    if (this.listsLate && !earlier) this.#unlisted.add(id);
    else this.#unlisted.delete(id);
    return [201, { ...fields, id }];
  }
}

const hasOnly = (fields: object, ...names: string[]) =>
  Object.keys(fields).every((name) => names.includes(name));
