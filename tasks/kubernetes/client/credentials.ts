import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { TrueupError } from '../../../src/index.js';
import { runPlugin } from './exec-plugin.js';
import type { Cluster, ExecConfig, User } from './kubeconfig-file.js';
import { textAt } from './plain-data.js';

/** A bearer token, a client certificate with its key, both, or neither. */
export interface Credentials extends Pick<RequestOptions, 'cert' | 'key'> {
  readonly token?: string;
}

/**
 * Gives the current credentials, which may differ from one call to the next. `rejected` says that
 * the server has refused the last ones.
 */
export type CredentialSource = (signal: AbortSignal, rejected: boolean) => Promise<Credentials>;

/** As for kubectl, a plugin runs only for a user who has no other credentials. */
export async function credentialSource(user: User, cluster: Cluster): Promise<CredentialSource> {
  const { exec, token, tokenFile, username, cert, key, authProvider } = user;
  if (tokenFile) return async () => ({ token: readToken(tokenFile, token) });
  const hasCertificate = [cert, key].every((pem) => pem?.file ?? pem?.data);
  if (exec && !token && !username && !hasCertificate) return execPlugin(exec, cluster);
  if (authProvider && !token) return legacyAuthProvider(authProvider);
  return async () => ({ token });
}

/** The file is the one that is rotated, so the entry's own token only stands in for it. */
function readToken(file: string, standIn: string | undefined): string | undefined {
  try {
    return readFileSync(file, 'utf8').trim() || standIn;
  } catch (error) {
    if (standIn) return standIn;
    throw error;
  }
}

/** A plugin may prompt, so it runs again only once its credentials have expired or been refused. */
function execPlugin(config: ExecConfig, cluster: Cluster): CredentialSource {
  let status: unknown;
  return async (signal, rejected) => {
    const expired = Date.parse(textAt(status, 'expirationTimestamp') ?? '') <= Date.now();
    if (expired || rejected) status = undefined;
    status ??= await runPlugin(config, cluster, signal);
    return {
      token: textAt(status, 'token'),
      cert: textAt(status, 'clientCertificateData'),
      key: textAt(status, 'clientKeyData'),
    };
  };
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
