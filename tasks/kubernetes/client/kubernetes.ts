import {
  checkOptions,
  Connection,
  RECOGNIZE_TARGET,
  type ConnectionOptions,
  type Context,
  type ErrorClass,
  type Feed,
  type Target,
  type TargetRecognizer,
} from '../../../src/index.js';
import { awaitStoppedPrograms } from '../../processes.js';
import { classifyError, hasStatus, ignoreStatus } from './api-error.js';
import { withoutExemptions } from './exemption.js';
import { KubernetesFeed } from './feed.js';
import { recognizeCluster } from './identity.js';
import { loadKubeconfig, urlOf } from './kubeconfig.js';
import { loginFor } from './login.js';
import { listAt, textAt, type Json } from './plain-data.js';
import { Transport, type ApiRequest } from './transport.js';

/** Which cluster to reach, and as whom. An option that is given must not be undefined or empty. */
export interface KubernetesOptions extends ConnectionOptions {
  /** The default is the files in `KUBECONFIG`, else `~/.kube/config`, else the pod's account. */
  readonly kubeconfig?: string;
  /** The default is the kubeconfig's current context. */
  readonly context?: string;
  /** For objects that name none. The default is the context's, else `default`. */
  readonly namespace?: string;
}

type ListRequest = Pick<ApiRequest, 'path' | 'query' | 'accept' | 'signal' | 'showsExemptions'>;

const PAGE_SIZE = '500';

/** One cluster, reached as kubectl would reach it. */
export class Kubernetes extends Connection {
  static override readonly kind = 'kubernetes';
  readonly #options: KubernetesOptions;
  #transport: Promise<Transport> | undefined;
  readonly #cache = new Map<string, Promise<unknown>>();

  constructor(options: KubernetesOptions = {}) {
    super(options);
    checkOptions('Kubernetes', options, ['kubeconfig', 'context', 'namespace'], ['name']);
    this.#options = { ...options };
  }

  /** Identifies the cluster by the UID of kube-system, or by URL if the user may not read that. */
  target(signal?: AbortSignal): Promise<Target> {
    return this.cached('target', async () => {
      const { context, cluster } = (await this.#connect()).config;
      const path = '/api/v1/namespaces/kube-system';
      const system = await ignoreStatus(this.request({ path, signal, endsWithRun: true }), 403);
      return {
        id: textAt(system, 'metadata', 'uid') ?? urlOf(cluster),
        label: `${context.name} (${new URL(cluster.server).origin})`,
      };
    });
  }

  /** Lets users with different rights, or different URLs, agree on which cluster this is. */
  override async [RECOGNIZE_TARGET](
    objects: Parameters<TargetRecognizer['holdsAny']>[0],
    signal: AbortSignal,
  ): Promise<TargetRecognizer> {
    const { cluster } = (await this.#connect()).config;
    const [{ id }, namespace] = [await this.target(signal), await this.defaultNamespace()];
    const read = (path: string, accept?: string): Promise<Json | undefined> =>
      ignoreStatus(this.request({ path, accept, signal }), 403, 404, 503);
    return recognizeCluster({ id, cluster, namespace, read }, objects);
  }

  override classify(error: unknown): ErrorClass | undefined {
    return classifyError(error);
  }

  override watch(notice: (message: string) => void): Feed {
    return new KubernetesFeed(this, notice);
  }

  /** The kubeconfig is not read again: a lock must be released in the cluster that holds it. */
  override async close(): Promise<void> {
    this.#cache.clear();
    const transport = await this.#transport?.catch(() => undefined);
    transport?.closeIdle();
    transport?.cancelLogin();
    await awaitStoppedPrograms();
  }

  /** @internal The namespace of objects that name none. */
  async defaultNamespace(): Promise<string> {
    const ofContext = (await this.#connect()).config.context.namespace?.trim();
    return this.#options.namespace ?? (ofContext || 'default');
  }

  /** @internal Resolves to undefined if there is nothing at that path. */
  get(path: string, signal?: AbortSignal): Promise<Json | undefined> {
    return ignoreStatus(this.request({ path, signal }), 404);
  }

  /** @internal Every item of a collection, as of one moment, however many pages that takes. */
  async list(call: ListRequest): Promise<Json[]> {
    return (await this.snapshot(call)).items;
  }

  /** @internal A list, with the resource version at which a watch can start. */
  async snapshot(call: ListRequest): Promise<{ items: Json[]; version?: string }> {
    const items: Json[] = [];
    let next: string | undefined;
    let version: string | undefined;
    do {
      const query = { ...call.query, limit: PAGE_SIZE, continue: next };
      const page = await this.request({ ...call, query }).catch((error) => {
        if (next === undefined && hasStatus(error, 404)) return {};
        throw error;
      });
      for (const item of listAt(page, 'items')) items.push(item as Json);
      next = textAt(page, 'metadata', 'continue');
      version = textAt(page, 'metadata', 'resourceVersion');
    } while (next);
    return { items, version };
  }

  /** @internal The events of a watch. */
  async *stream(call: ApiRequest): AsyncIterable<Json> {
    yield* (await this.#connect()).stream(call);
  }

  /** @internal A mutating call from a task's hook. The server's warnings become notices. */
  write(ctx: Context, call: ApiRequest): Promise<Json> {
    return this.request({
      ...call,
      signal: ctx.signal,
      before: () => ctx.assertWritable(`${call.method} ${call.path}`),
      onWarning: (text) => ctx.notice(`The cluster warns: ${text}`),
    });
  }

  /** @internal A call that skips `assertWritable`: for reads, dry runs and the inventory. */
  async request(call: ApiRequest): Promise<Json> {
    const answer = await (await this.#connect()).send(call);
    const hasWebhooks = call.path.startsWith('/apis/admissionregistration.k8s.io/');
    return hasWebhooks && !call.showsExemptions ? withoutExemptions(answer) : answer;
  }

  /** @internal Caches a result until the run ends. Failures and undefined are not cached. */
  cached<T>(key: string, read: () => Promise<T>): Promise<T> {
    let answer = this.#cache.get(key) as Promise<T> | undefined;
    if (!answer) {
      this.#cache.set(key, (answer = read()));
      const forget = (): boolean => this.#cache.delete(key);
      answer.then((value) => value === undefined && forget(), forget);
    }
    return answer;
  }

  #connect(): Promise<Transport> {
    const { kubeconfig, context } = this.#options;
    return (this.#transport ??= loadKubeconfig(kubeconfig, context)
      .then(async (config) => new Transport(config, await loginFor(config)))
      .catch((error) => {
        this.#transport = undefined;
        throw error;
      }));
  }
}
