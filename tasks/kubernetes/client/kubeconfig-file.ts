// The entries of one kubeconfig file.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { decodeText, parseYaml, TrueupError, type YamlNode } from '../../../src/index.js';
import { isRecord, listAt, textAt, valueAt } from './plain-data.js';
import { toData } from './yaml-data.js';

export interface KubeContext {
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
  readonly disableCompression?: boolean;
  /** What the cluster's entry has to tell a credential plugin. */
  readonly pluginConfig?: unknown;
}

export interface User {
  readonly name: string;
  readonly cert?: Pem;
  readonly key?: Pem;
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  /** The headers that ask to act as another user. */
  readonly impersonation?: Readonly<Record<string, string | string[]>>;
  readonly exec?: ExecConfig;
  readonly authProvider?: unknown;
}

export interface ExecConfig {
  readonly apiVersion: string | undefined;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly provideClusterInfo: boolean;
  /** `Never`, `IfAvailable` or `Always`. */
  readonly interactiveMode: string;
  readonly installHint: string | undefined;
}

export interface Kubeconfig {
  readonly clusters: readonly Cluster[];
  readonly users: readonly User[];
  readonly contexts: readonly KubeContext[];
  readonly currentContext: string | undefined;
}

const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

/** All values stay text, so that an argument such as 012345678901 keeps its spelling. */
function toTexts(node: YamlNode): unknown {
  if (node.kind === 'scalar')
    return !node.quoted && /^(~|null|Null|NULL|)$/.test(node.text) ? null : node.text;
  if (node.kind === 'list') return node.items.map(toTexts);
  const name = node.entries.get('name')?.value;
  const isForPlugin = name?.kind === 'scalar' && name.text === EXEC_EXTENSION;
  const convert = isForPlugin ? toData : toTexts;
  return Object.fromEntries(Array.from(node.entries, ([key, { value }]) => [key, convert(value)]));
}

function parse(file: string): unknown {
  const bytes = Buffer.from(decodeText(readFileSync(file)));
  try {
    const [root] = parseYaml(bytes, file, { kubectl: true, lastKeyWins: true });
    return root && toTexts(root);
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const place = error.site ? `${file}:${error.site.line}` : file;
    throw new TrueupError('CONNECTION_FAILED', `${place} is not valid YAML. ${error.detail}`, {
      hint: 'Repair the kubeconfig.',
    });
  }
}

export function readKubeconfig(file: string): Kubeconfig {
  const data = parse(file);
  const folder = dirname(resolve(file));
  // An incomplete entry is skipped, so that it fails only the contexts that name it.
  const entries = <T>(
    key: string,
    read: (name: string, entry: unknown, folder: string) => T | undefined,
  ): T[] =>
    listAt(data, `${key}s`).flatMap((item) => {
      const name = textAt(item, 'name');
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
    textAt(entry, key),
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
    skipTlsVerify: isSet(entry, 'insecure-skip-tls-verify'),
    tlsServerName: textAt(entry, 'tls-server-name'),
    proxyUrl: textAt(entry, 'proxy-url'),
    disableCompression: isSet(entry, 'disable-compression'),
    pluginConfig: valueAt(
      listAt(entry, 'extensions').find((one) => textAt(one, 'name') === EXEC_EXTENSION),
      'extension',
    ),
  };
}

function readUser(name: string, entry: unknown, folder: string): User {
  return {
    name,
    cert: pemAt(entry, 'client-certificate', folder),
    key: pemAt(entry, 'client-key', folder),
    token: textAt(entry, 'token'),
    // `token-file` is the official client's spelling, and is relative to the working directory.
    tokenFile: textAt(entry, 'token-file') ?? pathAt(entry, 'tokenFile', folder),
    username: textAt(entry, 'username'),
    password: textAt(entry, 'password'),
    impersonation: readImpersonation(entry),
    exec: readExec(valueAt(entry, 'exec'), folder),
    authProvider: valueAt(entry, 'auth-provider'),
  };
}

function readImpersonation(entry: unknown): User['impersonation'] {
  const extra = valueAt(entry, 'as-user-extra');
  const headers: (readonly [string, string | string[]])[] = [
    ['impersonate-user', textAt(entry, 'as') ?? ''],
    ['impersonate-uid', textAt(entry, 'as-uid') ?? ''],
    ['impersonate-group', textsAt(entry, 'as-groups')],
    ...Object.keys(isRecord(extra) ? extra : {}).map(
      (key) => [`impersonate-extra-${encodeURIComponent(key)}`, textsAt(extra, key)] as const,
    ),
  ];
  return Object.fromEntries(headers.filter(([, value]) => value.length > 0));
}

function readExec(exec: unknown, folder: string): ExecConfig | undefined {
  if (!exec) return undefined;
  const command = textAt(exec, 'command') ?? '';
  const env = listAt(exec, 'env').map(
    (variable) => [textAt(variable, 'name') ?? '', textAt(variable, 'value') ?? ''] as const,
  );
  return {
    apiVersion: textAt(exec, 'apiVersion'),
    // A bare name is looked up in PATH.
    command: /[\\/]/.test(command) ? resolve(folder, command) : command,
    args: textsAt(exec, 'args'),
    env: Object.fromEntries(env),
    provideClusterInfo: isSet(exec, 'provideClusterInfo'),
    interactiveMode: textAt(exec, 'interactiveMode') ?? 'IfAvailable',
    installHint: textAt(exec, 'installHint'),
  };
}

const textsAt = (entry: unknown, key: string): string[] =>
  listAt(entry, key).map((item) => textAt(item) ?? '');

const isSet = (entry: unknown, key: string): boolean =>
  /^(y|yes|true|on)$/i.test(textAt(entry, key) ?? '');

function pathAt(entry: unknown, key: string, folder: string): string | undefined {
  const path = textAt(entry, key);
  return path && resolve(folder, path);
}

/** The text of a certificate or a key, if there is one. */
export function readPem({ file, data }: Pem = {}): string | undefined {
  return file ? readFileSync(file, 'utf8') : data && Buffer.from(data, 'base64').toString();
}

const pemAt = (entry: unknown, key: string, folder: string): Pem => ({
  file: pathAt(entry, key, folder),
  data: textAt(entry, `${key}-data`),
});
