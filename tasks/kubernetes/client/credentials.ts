import { readFileSync } from 'node:fs';
import { execFile } from 'node:child_process';
import type { RequestOptions } from 'node:https';
import { promisify } from 'node:util';
import { TrueupError } from '../../../src/index.js';
import { supervise } from '../../processes.js';
import type { ExecConfig, User } from './kubeconfig.js';
import { textAt, valueAt } from './plain-data.js';

/** A bearer token, a client certificate with its key, both, or neither. */
export interface Credentials extends Pick<RequestOptions, 'cert' | 'key'> {
  readonly token?: string;
}

/** Gives the current credentials, which may differ from one call to the next. */
export type CredentialSource = (signal: AbortSignal) => Promise<Credentials>;

/** The source of the credentials that a user's entry does not hold itself. */
export async function credentialSource(user: User): Promise<CredentialSource> {
  const { exec, tokenFile, authProvider } = user;
  if (exec) return execPlugin(exec);
  if (tokenFile && !user.token) return async () => ({ token: readFileSync(tokenFile, 'utf8') });
  if (authProvider) return legacyAuthProvider(authProvider);
  return async () => ({});
}

/** Runs a credential plugin, unless its last result has an expiry that is still ahead. */
function execPlugin(config: ExecConfig): CredentialSource {
  let status: unknown;
  return async (signal) => {
    const valid = Date.parse(textAt(status, 'expirationTimestamp') ?? '') > Date.now();
    if (!valid) status = valueAt(JSON.parse(await runPlugin(config, signal)), 'status');
    if (!status) throw new Error('its plugin printed no credentials');
    return {
      token: textAt(status, 'token'),
      cert: textAt(status, 'clientCertificateData'),
      key: textAt(status, 'clientKeyData'),
    };
  };
}

async function runPlugin(
  { apiVersion, command, args, env }: ExecConfig,
  signal: AbortSignal,
): Promise<string> {
  signal.throwIfAborted();
  const info = { kind: 'ExecCredential', apiVersion, spec: { interactive: false } };
  // It stays in this process group, since it may ask for a password at the terminal.
  const running = promisify(execFile)(command, args, {
    env: { ...process.env, ...env, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    maxBuffer: Infinity,
  });
  supervise(running.child, { detached: false, signal });
  const { stdout } = await running.catch((error: NodeJS.ErrnoException & { stderr: string }) => {
    // For a plugin that ran and failed, Node's message quotes the arguments, which may be secret.
    if (error.syscall) throw new Error(error.message);
    const ending = error.code ? `exited with ${error.code}` : 'was killed';
    throw new Error(error.stderr.trim() || `its plugin ${ending}, and printed no reason`);
  });
  return stdout;
}

/** `auth-provider` (`oidc`, `gcp`, `azure`) is the one setting that needs the official client. */
async function legacyAuthProvider(authProvider: unknown): Promise<CredentialSource> {
  const { KubeConfig } = await import('@kubernetes/client-node').catch((cause: unknown) => {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new TrueupError(
      'MISSING_PACKAGE',
      'A kubeconfig user with an auth-provider needs @kubernetes/client-node.',
      { hint: 'Run npm install @kubernetes/client-node@1.4', cause },
    );
  });
  const config = new KubeConfig();
  const unused = { name: 'unused', server: '', skipTLSVerify: false };
  config.loadFromClusterAndUser(unused, { name: 'user', authProvider });
  return async () => {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    const token = textAt(options.headers, 'Authorization')?.replace(/^Bearer /, '');
    return { token, cert: options.cert, key: options.key };
  };
}
