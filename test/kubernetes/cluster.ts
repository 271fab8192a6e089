import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Stack, waitFor, type TaskOptions } from '../../src/index.js';
import { Kubernetes, manifest, manifests } from '../../tasks/kubernetes/index.js';
import { afterAll } from '../support/hooks.js';
import { MemoryStore } from '../support/memory-store.js';
import { condaPrograms } from '../support/servers.js';
import { KUBERNETES_PACKAGES, startControlPlane, writeKubeconfig } from './control-plane.js';

/** The test cluster. Its members are set once a suite has called `useCluster`. */
export const cluster = {
  server: '',
  kubeconfig: '',
  ca: '',
  bin: '',
  api: undefined as any as Kubernetes,
  restart: async () => {},
};

let asked = false;
let starting: Promise<void> | undefined;

/** Starts the cluster before the first suite that needs it. */
export function useCluster() {
  before(function () {
    // The advice on how to get the programs is given once.
    if (asked && !starting && process.env.CI !== 'true') this.skip();
    asked = true;
    const bin = condaPrograms(this, ...KUBERNETES_PACKAGES);
    return (starting ??= start(bin));
  });
}

/** A kubeconfig for the test cluster. */
export const kubeconfigFor = (user: object, where: object = {}, context: object = {}) =>
  writeKubeconfig(
    { server: cluster.server, 'certificate-authority': cluster.ca, ...where },
    user,
    context,
  );

async function start(bin: string) {
  const { stop, ...started } = await startControlPlane(bin);
  afterAll(stop);
  Object.assign(cluster, { bin, ...started });
  process.env.KUBECONFIG = cluster.kubeconfig;
}

export function kubectl(args: string, input?: object | string) {
  const flags = [`--kubeconfig=${cluster.kubeconfig}`, `--cache-dir=${cluster.kubeconfig}.cache`];
  return execFileSync(join(cluster.bin, 'kubectl'), [...flags, ...args.split(' ')], {
    input: typeof input === 'object' ? JSON.stringify(input) : input,
    encoding: 'utf8',
    stdio: 'pipe',
  });
}

export const send = (method: any, path: string, body?: object, query = {}): Promise<any> =>
  cluster.api.request({
    method,
    path,
    body,
    query,
    ...(method === 'PATCH' && { contentType: 'application/strategic-merge-patch+json' }),
  });

export const get = (path: string): Promise<any> => cluster.api.get(path);

export const eventually = (what: string, read: () => Promise<any>) =>
  waitFor(what, read, { timeout: '40s', interval: 100 });

let count = 0;

/** A new namespace, and stacks of one name and inventory whose objects go there by default. */
export async function sandbox(kubeconfig = cluster.kubeconfig, missing?: string) {
  const namespace = missing ?? `test-${++count}`;
  if (!missing) await send('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  const connection = new Kubernetes({ kubeconfig, namespace });
  const inventory = new MemoryStore();
  const stack = (items: any[] | string, options?: TaskOptions) => {
    const made = new Stack(namespace, { connections: [connection], inventory });
    const tasks =
      typeof items === 'string'
        ? manifests(items)
        : items.map((item) => (item.constructor === Object ? manifest(item) : item));
    made.addAll(tasks, options);
    return made;
  };
  const path = (rest: string, version = 'v1') =>
    `${version === 'v1' ? '/api' : '/apis'}/${version}/namespaces/${namespace}/${rest}`;
  return { namespace, connection, stack, path };
}

/** For the `answer` of a recorder: replies as the API server does when it refuses a request. */
export const refuseWith = (response: any, code: number) =>
  response.writeHead(code).end(JSON.stringify({ kind: 'Status', code }));

/**
 * A way to the cluster that records each request. `answer` may reply itself, and return true.
 * `onReply` sees the answer to each create and update before the client does.
 */
export async function recorder(
  answer = (_request: any, _response: any): unknown => false,
  { token = 'admin-token', onReply = undefined as ((body: any) => void) | undefined } = {},
) {
  const seen = { requests: [] as string[], connections: 0 };
  const ca = readFileSync(cluster.ca);
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    seen.requests.push(`${method} ${url}`);
    if (await answer(incoming, response)) return;
    const onward = request(cluster.server + url, { method, headers, ca }, (reply) => {
      response.writeHead(reply.statusCode!, reply.headers);
      if (!onReply || (method !== 'POST' && method !== 'PUT')) return void reply.pipe(response);
      void text(reply).then((body) => (onReply(JSON.parse(body)), response.end(body)));
    });
    response.on('close', () => response.writableEnded || onward.destroy());
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  await once(server.on('connection', () => seen.connections++).listen(0, '127.0.0.1'), 'listening');
  afterAll(() => server.close().closeAllConnections());
  const where = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  return { seen, kubeconfig: kubeconfigFor({ token }, where) };
}
