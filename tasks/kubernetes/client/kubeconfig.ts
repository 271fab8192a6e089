import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { Cluster, Context, User } from '@kubernetes/client-node';
import { decodeText, TrueupError } from '../../../src/index.js';
import { client } from './client.js';
import { valueAt, listAt, textAt } from './plain-data.js';
import { proxyFor } from './proxy.js';

/** What one context of a kubeconfig says. */
export interface ContextConfig {
  readonly context: Context;
  readonly cluster: Cluster;
  readonly user: User;
}

interface Entries {
  readonly clusters: Cluster[];
  readonly users: User[];
  readonly contexts: Context[];
  readonly currentContext: string | undefined;
}

const failed = (detail: string, hint: string): TrueupError =>
  new TrueupError('CONNECTION_FAILED', detail, { hint });

/**
 * Chooses a cluster and a user by kubectl's rules. The client's own search differs: it fails on a
 * name that two files share, lets the last file win, and falls back on localhost:8080.
 */
export async function loadKubeconfig(
  given: string | undefined,
  context: string | undefined,
): Promise<ContextConfig> {
  await client.entries();
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates =
    given !== undefined ? [given] : listed.length > 0 ? listed : [join(homedir(), '.kube/config')];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0)
    return choose(await Promise.all(files.map(readConfig)), context, files.join(', '));
  if (given !== undefined || !process.env.KUBERNETES_SERVICE_HOST) {
    throw failed(
      `There is no kubeconfig at ${candidates.join(' or ')}.`,
      'Set KUBECONFIG, or pass --kubeconfig (the kubeconfig option).',
    );
  }
  const config = new (await client.whole()).KubeConfig();
  config.loadFromCluster();
  return choose([config], context, "The pod's service account");
}

/** A lookup by name takes the first match, so the first file wins. */
function choose(
  parts: readonly Entries[],
  given: string | undefined,
  source: string,
): ContextConfig {
  const name = given ?? parts.map((part) => part.currentContext).find(Boolean);
  const contexts = parts.flatMap((part) => part.contexts);
  const context = contexts.find((one) => one.name === name);
  if (!context) {
    const names = contexts.map((one) => one.name).join(', ') || 'none';
    throw failed(
      `${source} has no ${name ? `context named ${name}` : 'current context'}.`,
      `Choose one with --context (the context option). There are: ${names}.`,
    );
  }
  const cluster = parts
    .flatMap((part) => part.clusters)
    .find((one) => one.name === context.cluster);
  const user = context.user
    ? parts.flatMap((part) => part.users).find((one) => one.name === context.user)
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
  const proxyUrl = cluster.proxyUrl || proxyFor(server, process.env);
  return { context, cluster: { ...cluster, server, proxyUrl }, user };
}

async function readConfig(file: string): Promise<Entries> {
  const { newClusters, newContexts, newUsers } = await client.entries();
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
  const beside = (path: string | undefined): string | undefined => path && resolve(folder, path);
  const lenient = { onInvalidEntry: 'filter' } as const;
  return {
    clusters: newClusters(valueAt(data, 'clusters'), lenient).map((cluster) => ({
      ...cluster,
      caFile: beside(cluster.caFile),
    })),
    users: newUsers(valueAt(data, 'users'), lenient).map((user) => {
      const written = listAt(data, 'users').find((one) => valueAt(one, 'name') === user.name);
      const files = { certFile: beside(user.certFile), keyFile: beside(user.keyFile) };
      return completeUser({ ...user, ...files }, valueAt(written, 'user'), folder);
    }),
    contexts: newContexts(valueAt(data, 'contexts'), lenient),
    currentContext: textAt(data, 'current-context'),
  };
}

/** Adds what kubectl does and the client does not: `tokenFile`, and a plugin's path and protocol. */
function completeUser(user: User, written: unknown, folder: string): User {
  const tokenFile = textAt(written, 'tokenFile');
  if (tokenFile) {
    const config = { tokenFile: resolve(folder, tokenFile) };
    return { ...user, authProvider: { name: 'tokenFile', config } };
  }
  const command = textAt(user.exec, 'command');
  if (!command) return user;
  const info = {
    kind: 'ExecCredential',
    apiVersion: valueAt(user.exec, 'apiVersion'),
    spec: { interactive: false },
  };
  const env = [
    ...listAt(user.exec, 'env'),
    { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) },
  ];
  const program = /[\\/]/.test(command) ? resolve(folder, command) : command;
  return { ...user, exec: { ...(user.exec as object), command: program, env } };
}
