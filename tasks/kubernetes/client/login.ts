import http from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { checkServerIdentity, createSecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { TrueupError } from '../../../src/index.js';
import { credentialSource, type Credentials } from './credentials.js';
import { readPem, type User } from './kubeconfig-file.js';
import type { ContextConfig } from './kubeconfig.js';

/** Gives the options that a request needs: the agent, TLS settings and current credentials. */
export type Login = (signal: AbortSignal, rejected?: boolean) => Promise<RequestOptions>;

/**
 * Turns a context into request options. The official client's `KubeConfig` does the same, but its
 * only public entry loads a class for every type of the API. On Node 20, that took a plan of 500
 * ConfigMaps from 0.95 s to 1.57 s of CPU time, and from 83 MB to 140 MB.
 */
export async function loginFor(config: ContextConfig): Promise<Login> {
  const { cluster, user } = config;
  const currentCredentials = await credentialSource(user, cluster);
  let agent: http.Agent | undefined;
  return async (signal, rejected = false) => {
    const credentials = await currentCredentials(signal, rejected);
    // A token often ends in a newline, which a header cannot hold.
    const token = credentials.token?.trim();
    const certificate = {
      cert: credentials.cert ?? readPem(user.cert),
      key: credentials.key ?? readPem(user.key),
    };
    checkCertificate(certificate, user);
    return {
      agent: (agent ??= await agentFor(config)),
      ca: readPem(cluster.ca),
      servername: cluster.tlsServerName,
      ...(cluster.skipTlsVerify && { rejectUnauthorized: false }),
      ...certificate,
      auth: user.username && `${user.username}:${user.password ?? ''}`,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...user.impersonation },
    };
  };
}

/** A request would fail too, but with OpenSSL's words, and as if the server were at fault. */
function checkCertificate({ cert, key }: Credentials, user: User): void {
  if (!cert || !key) return;
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    const fault =
      (error as NodeJS.ErrnoException).code === 'ERR_OSSL_X509_KEY_VALUES_MISMATCH'
        ? 'the client key does not belong to the client certificate.'
        : `the client certificate or its key cannot be used: ${(error as Error).message}.`;
    throw new TrueupError('CONNECTION_FAILED', fault, {
      hint: `Give the user ${user.name} a client-certificate and a client-key that were made together, both as PEM and without a passphrase.`,
    });
  }
}

/** A pool of connections to the server, through its proxy if it has one. */
async function agentFor({ cluster, proxy }: ContextConfig): Promise<http.Agent> {
  const { server, tlsServerName } = cluster;
  const secure = server.startsWith('https:');
  const options = { keepAlive: true };
  if (proxy?.startsWith('socks')) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // This agent does not pass an IP address on to TLS, which would then check for `localhost`.
    const name = tlsServerName || urlToHttpOptions(new URL(server)).hostname || '';
    const tls: https.AgentOptions = {
      checkServerIdentity: (_, cert) => checkServerIdentity(name, cert),
    };
    // For kubectl, the proxy resolves the server's name under either scheme.
    return new SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), { ...options, ...tls });
  }
  if (proxy) {
    const { HttpProxyAgent, HttpsProxyAgent } = await import('hpagent');
    return new (secure ? HttpsProxyAgent : HttpProxyAgent)({ ...options, proxy });
  }
  return new (secure ? https : http).Agent(options);
}
