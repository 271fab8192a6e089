import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { decodeText, TrueupError } from '../../../src/index.js';
import { listAt, textAt, valueAt } from './plain-data.js';
import { proxyFor } from './proxy.js';

/** A context of a kubeconfig, with the cluster and the user that it names. */
export interface ContextConfig {
  readonly context: KubeContext;
  readonly cluster: Cluster;
  readonly user: User;
}

interface KubeContext {
  readonly name: string;
  readonly cluster: string;
  readonly user?: string;
  readonly namespace?: string;
}

/** A certificate or a key: the path of a file, or else base64. */
export interface Pem {
  readonly file?: string;
  readonly data?: string;
}

export interface Cluster {
  readonly name: string;
  readonly server: string;
  readonly ca: Pem;
  readonly skipTlsVerify?: boolean;
  readonly tlsServerName?: string;
  readonly proxyUrl?: string;
}

export interface User {
  readonly name: string;
  readonly cert?: Pem;
  readonly key?: Pem;
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly impersonate?: string;
  readonly exec?: ExecConfig;
  readonly authProvider?: unknown;
}

export interface ExecConfig {
  readonly apiVersion: string | undefined;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

interface Kubeconfig {
  readonly clusters: readonly Cluster[];
  readonly users: readonly User[];
  readonly contexts: readonly KubeContext[];
  readonly currentContext: string | undefined;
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
  if (files.length > 0)
    return choose(await Promise.all(files.map(readKubeconfig)), context, files.join(', '));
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
  const user = context.user
    ? configs.flatMap((config) => config.users).find((one) => one.name === context.user)
    : { name: 'anonymous' };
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
  const proxyUrl = cluster.proxyUrl ?? proxyFor(server, process.env);
  return { context, cluster: { ...cluster, server, proxyUrl }, user };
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

async function readKubeconfig(file: string): Promise<Kubeconfig> {
  const { parse } = await import('yaml');
  const bytes = readFileSync(file);
  let data: unknown;
  try {
    data = parse(decodeText(bytes), { logLevel: 'error', uniqueKeys: false, merge: true });
  } catch (error) {
    // A parser's message quotes the file, which holds credentials.
    const line = (error as { linePos?: { line: number }[] }).linePos?.[0]?.line;
    throw failed(`${file}${line ? `:${line}` : ''} is not valid YAML.`, 'Repair the kubeconfig.');
  }
  const folder = dirname(resolve(file));
  // An incomplete entry is skipped, so that it fails only the contexts that name it.
  const entries = <T>(
    key: string,
    read: (name: string, entry: unknown, folder: string) => T | undefined,
  ): T[] =>
    listAt(data, `${key}s`).flatMap((item) => {
      const name = scalarAt(item, 'name');
      return name ? (read(name, valueAt(item, key), folder) ?? []) : [];
    });
  return {
    clusters: entries('cluster', readCluster),
    users: entries('user', readUser),
    contexts: entries('context', readContext),
    currentContext: textAt(data, 'current-context'),
  };
}

function readContext(name: string, entry: unknown): KubeContext | undefined {
  const [cluster, user, namespace] = ['cluster', 'user', 'namespace'].map((key) =>
    scalarAt(entry, key),
  );
  return cluster ? { name, cluster, user, namespace } : undefined;
}

function readCluster(name: string, entry: unknown, folder: string): Cluster | undefined {
  const server = textAt(entry, 'server');
  if (!server) return undefined;
  return {
    name,
    server,
    ca: pemAt(entry, 'certificate-authority', folder),
    skipTlsVerify: valueAt(entry, 'insecure-skip-tls-verify') === true,
    tlsServerName: textAt(entry, 'tls-server-name'),
    proxyUrl: textAt(entry, 'proxy-url'),
  };
}

function readUser(name: string, entry: unknown, folder: string): User {
  return {
    name,
    cert: pemAt(entry, 'client-certificate', folder),
    key: pemAt(entry, 'client-key', folder),
    token: scalarAt(entry, 'token'),
    // `token-file` is the official client's spelling, and is relative to the working directory.
    tokenFile: textAt(entry, 'token-file') ?? pathAt(entry, 'tokenFile', folder),
    username: scalarAt(entry, 'username'),
    password: scalarAt(entry, 'password'),
    impersonate: scalarAt(entry, 'as'),
    exec: readExec(valueAt(entry, 'exec'), folder),
    authProvider: valueAt(entry, 'auth-provider'),
  };
}

function readExec(exec: unknown, folder: string): ExecConfig | undefined {
  if (!exec) return undefined;
  const command = textAt(exec, 'command') ?? '';
  const env = listAt(exec, 'env').map(
    (variable) => [scalarAt(variable, 'name') ?? '', scalarAt(variable, 'value') ?? ''] as const,
  );
  return {
    apiVersion: textAt(exec, 'apiVersion'),
    // A bare name is looked up in PATH.
    command: /[\\/]/.test(command) ? resolve(folder, command) : command,
    args: listAt(exec, 'args').map(String),
    env: Object.fromEntries(env),
  };
}

/** Like `textAt`, but also for text that YAML reads as a number or a boolean. */
function scalarAt(entry: unknown, key: string): string | undefined {
  const value = valueAt(entry, key);
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : textAt(value);
}

function pathAt(entry: unknown, key: string, folder: string): string | undefined {
  const path = textAt(entry, key);
  return path && resolve(folder, path);
}

const pemAt = (entry: unknown, key: string, folder: string): Pem => ({
  file: pathAt(entry, key, folder),
  data: textAt(entry, `${key}-data`),
});
