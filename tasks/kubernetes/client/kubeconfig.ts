import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { TrueupError } from '../../../src/index.js';
import {
  readKubeconfig,
  type Cluster,
  type Kubeconfig,
  type KubeContext,
  type User,
} from './kubeconfig-file.js';
import { proxyFor } from './proxy.js';

/** A context of a kubeconfig, with the cluster and the user that it names. */
export interface ContextConfig {
  readonly context: KubeContext;
  readonly cluster: Cluster;
  readonly user: User;
  /** The cluster's `proxy-url`, else the proxy that the environment names for it. */
  readonly proxy: string | undefined;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

const failed = (detail: string, hint: string): TrueupError =>
  new TrueupError('CONNECTION_FAILED', detail, { hint });

/**
 * Chooses a cluster and a user by kubectl's rules. The official client's search differs: it fails
 * on a name that two files share, lets the last file win, and falls back on localhost:8080.
 */
export async function loadKubeconfig(
  given: string | undefined,
  context: string | undefined,
): Promise<ContextConfig> {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates =
    given !== undefined ? [given] : listed.length > 0 ? listed : [join(homedir(), '.kube/config')];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0) return choose(files.map(readKubeconfig), context, files.join(', '));
  const host = process.env.KUBERNETES_SERVICE_HOST;
  if (given !== undefined || !host) {
    throw failed(
      `There is no kubeconfig at ${candidates.join(' or ')}.`,
      'Set KUBECONFIG, or pass --kubeconfig (the kubeconfig option).',
    );
  }
  return choose([inClusterConfig(host)], context, "The pod's service account");
}

/** A lookup by name takes the first match, so the first file wins. */
function choose(
  configs: readonly Kubeconfig[],
  given: string | undefined,
  source: string,
): ContextConfig {
  const name = given ?? configs.map((config) => config.currentContext).find(Boolean);
  const contexts = configs.flatMap((config) => config.contexts);
  const context = contexts.find((one) => one.name === name);
  if (!context) {
    const names = contexts.map((one) => one.name).join(', ') || 'none';
    throw failed(
      `${source} has no ${name ? `context named ${name}` : 'current context'}.`,
      `Choose one with --context (the context option). There are: ${names}.`,
    );
  }
  const cluster = configs
    .flatMap((config) => config.clusters)
    .find((one) => one.name === context.cluster);
  const named = configs.flatMap((config) => config.users).find((one) => one.name === context.user);
  const user =
    !context.user || (cluster && withholdsCredentials(cluster))
      ? { name: 'anonymous', impersonation: named?.impersonation }
      : named;
  if (!cluster || !user) {
    const lacking = cluster ? `user ${context.user}` : `cluster ${context.cluster}`;
    throw failed(`The context ${name} names the ${lacking}, which ${source} lacks.`, 'Add it.');
  }
  const server = cluster.server.replace(/\/+$/, '');
  if (!/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw failed(
      `The server of the cluster ${cluster.name} in ${source} is not a URL.`,
      'Write it as https://HOST:PORT.',
    );
  }
  const proxy = cluster.proxyUrl ?? proxyFor(server, process.env);
  return { context, cluster: { ...cluster, server }, user, proxy };
}

/**
 * Like kubectl, it sends no credentials in plain text: the server of `kubectl proxy` needs none.
 * Unlike there, `insecure-skip-tls-verify` allows it.
 */
export const withholdsCredentials = ({ server, skipTlsVerify }: Cluster): boolean =>
  server.startsWith('http:') && !skipTlsVerify;

/** The server's URL without any user name and password. */
export function urlOf({ server }: Cluster): string {
  const { origin, pathname } = new URL(server);
  return origin + pathname;
}

function inClusterConfig(host: string): Kubeconfig {
  const port = process.env.KUBERNETES_SERVICE_PORT;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  const namespaceFile = `${SERVICE_ACCOUNT}/namespace`;
  const namespace = existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8') : undefined;
  const name = 'inClusterContext';
  return {
    clusters: [{ name, server, ca: { file: `${SERVICE_ACCOUNT}/ca.crt` } }],
    users: [{ name, tokenFile: `${SERVICE_ACCOUNT}/token` }],
    contexts: [{ name, cluster: name, user: name, namespace }],
    currentContext: name,
  };
}
