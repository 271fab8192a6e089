import { once, setMaxListeners } from 'node:events';
import http, { type Agent, type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { TrueupError } from '../../../src/index.js';
import { ApiError } from './api-error.js';
import { withholdsCredentials, type ContextConfig } from './kubeconfig.js';
import type { Login } from './login.js';
import type { Json } from './plain-data.js';
import { encode, readJson, warningsIn } from './wire.js';

export interface ApiRequest {
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly accept?: string;
  readonly signal?: AbortSignal | undefined;
  /** In place of `signal`: its answer is not needed once the connection closes. */
  readonly endsWithRun?: boolean;
  /** Called just before each try. It may throw. */
  readonly before?: () => void;
  /** Leaves an inventory's exemptions in the webhook configurations of the answer. */
  readonly showsExemptions?: boolean;
  readonly onWarning?: (text: string) => void;
}

/** Credentials are read again after this long, because tokens expire or are rotated on disk. */
const CREDENTIALS_MAX_AGE = 60_000;
/** Longer than the server's own limit for a request. */
const IDLE_TIMEOUT = 75_000;
const MAX_TRIES = 8;

/**
 * The API server's protocol on top of `node:https`: retries, renewed logins, warnings and watches.
 *
 * The official client's generated calls drop unknown fields and connect anew each time. undici 7
 * could replace only the sending, and costs more: on Node 20, a process that makes the 5 requests
 * of a plan took 0.33 s of CPU time and 97 MB with it, against 0.09 s and 45 MB with `node:https`.
 */
export class Transport {
  #credentials: Promise<RequestOptions> | undefined;
  #obtainedAt = 0;
  #wasRejected = false;
  #agent: Agent | undefined;
  #loggingIn = new AbortController();
  readonly #awaitingLogin = new Set<ApiRequest>();

  constructor(
    readonly config: ContextConfig,
    private readonly login: Login,
  ) {}

  async send(call: ApiRequest): Promise<Json> {
    for (let tries = 1, renewed = false; ; tries++) {
      const credentials = this.#authenticate();
      const response = await this.#exchange(call, await this.#awaitLogin(call, credentials));
      const { statusCode: status = 0, headers } = response;
      const answer = await readJson(response);
      for (const warning of warningsIn(response)) call.onWarning?.(warning);
      if (status < 300 && answer) return answer;
      const seconds = Number(headers['retry-after'] ?? NaN);
      if (status === 401 && !renewed) {
        renewed = true;
        this.#expire(credentials);
      } else if ((status === 429 || status >= 500) && seconds >= 0 && tries < MAX_TRIES)
        await sleep(seconds * 1000, undefined, { signal: call.signal });
      else throw status === 401 ? this.#rejection() : this.#refusal(call, response, answer);
    }
  }

  #rejection(): TrueupError {
    const { cluster, context } = this.config;
    const { origin } = new URL(cluster.server);
    return withholdsCredentials(cluster)
      ? new TrueupError(
          'CONNECTION_FAILED',
          `${origin} asks for credentials, and none are sent in plain text.`,
          {
            hint: `Give the context ${context.name} an https:// server.`,
          },
        )
      : new TrueupError('CONNECTION_FAILED', `${origin} rejects the credentials.`, {
          hint: `Log in again, or check the user of the context ${context.name}.`,
        });
  }

  /** An `ApiError` with status 404 means "absent", so a gateway's 404 must not become one. */
  #refusal(call: ApiRequest, response: IncomingMessage, answer: Json | undefined): Error {
    const { statusCode: status = 0, headers } = response;
    const request = `${call.method ?? 'GET'} ${call.path}`;
    if (status !== 404 || answer?.kind === 'Status' || headers['audit-id'])
      return new ApiError(status, request, answer);
    return new TrueupError(
      'CONNECTION_FAILED',
      `${request} was answered with HTTP 404, but not by a Kubernetes API server.`,
      {
        hint: `Check the server of the context ${this.config.context.name}, and any gateway before it.`,
      },
    );
  }

  /** Yields each line of a streamed response, until the server ends it. */
  async *stream(call: ApiRequest): AsyncIterable<Json> {
    const credentials = this.#authenticate();
    const response = await this.#exchange(
      call,
      await this.#awaitLogin(call, credentials),
      'identity',
    );
    const { statusCode: status = 0 } = response;
    if (status === 401) this.#expire(credentials);
    if (status >= 300) throw this.#refusal(call, response, await readJson(response));
    let rest = '';
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      const lines = chunk.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop()!;
      for (const line of lines) if (line) yield JSON.parse(line) as Json;
    }
  }

  /** Ends a credential plugin that is still running, unless a request still needs its answer. */
  cancelLogin(): void {
    for (const { signal, endsWithRun } of this.#awaitingLogin)
      if (signal ? !signal.aborted : !endsWithRun) return;
    this.#loggingIn.abort();
    this.#loggingIn = new AbortController();
  }

  #awaitLogin(call: ApiRequest, credentials: Promise<RequestOptions>): Promise<RequestOptions> {
    this.#awaitingLogin.add(call);
    return credentials.finally(() => this.#awaitingLogin.delete(call));
  }

  /** Closes idle connections only, since an inventory may still be using the others. */
  closeIdle(): void {
    for (const sockets of Object.values(this.#agent?.freeSockets ?? {}))
      for (const socket of sockets?.splice(0) ?? []) socket.destroy();
  }

  async #exchange(
    call: ApiRequest,
    credentials: RequestOptions,
    encoding = 'gzip',
  ): Promise<IncomingMessage> {
    const url = new URL(this.config.cluster.server + call.path);
    for (const [name, value] of Object.entries(call.query ?? {}))
      if (value !== undefined) url.searchParams.set(name, value);
    const body = call.body === undefined ? undefined : encode(call.body);
    const headers = {
      ...credentials.headers,
      accept: call.accept ?? 'application/json',
      'accept-encoding': encoding,
      'user-agent': 'trueup',
      ...(body && {
        'content-type': call.contentType ?? 'application/json',
        'content-length': body.length,
      }),
    };
    call.before?.();
    const { method = 'GET', signal } = call;
    // Any number of requests may share one signal.
    if (signal) setMaxListeners(0, signal);
    const { request } = url.protocol === 'http:' ? http : https;
    const outgoing = request(url, {
      ...credentials,
      method,
      headers,
      signal,
      timeout: IDLE_TIMEOUT,
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error('it does not answer')));
    // Once the response has begun, its stream reports the failure.
    outgoing.on('error', () => {}).end(body);
    try {
      return ((await once(outgoing, 'response')) as [IncomingMessage])[0];
    } catch (cause) {
      signal?.throwIfAborted();
      const { message, code } = cause as NodeJS.ErrnoException;
      // The server closed an idle connection just as it was reused. Each retry discards one.
      if (outgoing.reusedSocket && code === 'ECONNRESET')
        return this.#exchange(call, credentials, encoding);
      throw new TrueupError(
        'CONNECTION_FAILED',
        `Cannot reach ${url.origin}: ${message || code}.`,
        {
          hint: `Check that kubectl works with the context ${this.config.context.name}.`,
          cause,
        },
      );
    }
  }

  /** Drops credentials only if they are still in use, so rejected requests share one new login. */
  #expire(rejected: Promise<RequestOptions>): void {
    if (this.#credentials !== rejected) return;
    this.#credentials = undefined;
    this.#wasRejected = true;
  }

  #authenticate(): Promise<RequestOptions> {
    if (this.#credentials && Date.now() - this.#obtainedAt < CREDENTIALS_MAX_AGE)
      return this.#credentials;
    // A login at a prompt may take any time, and no second one starts meanwhile.
    this.#obtainedAt = Infinity;
    return (this.#credentials = this.#obtain());
  }

  async #obtain(): Promise<RequestOptions> {
    try {
      const options = await this.login(this.#loggingIn.signal, this.#wasRejected);
      [this.#obtainedAt, this.#wasRejected] = [Date.now(), false];
      this.#agent = options.agent as Agent;
      return options;
    } catch (error) {
      this.#credentials = undefined;
      const { detail: why, hint } =
        error instanceof TrueupError
          ? error
          : {
              detail: (error as Error).message,
              hint: 'Check that kubectl works with this context.',
            };
      const context = this.config.context.name;
      throw new TrueupError('CONNECTION_FAILED', `Cannot log in to ${context}: ${why.trim()}`, {
        hint,
      });
    }
  }
}
