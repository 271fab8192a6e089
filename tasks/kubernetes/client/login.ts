import { readFileSync } from 'node:fs';
import http from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { checkServerIdentity } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { credentialSource } from './credentials.js';
import type { Cluster, ContextConfig, Pem } from './kubeconfig.js';

/** Gives the options that a request needs: the agent, TLS settings and current credentials. */
export type Login = (signal: AbortSignal) => Promise<RequestOptions>;

/**
 * Turns a context into request options. The official client's `KubeConfig` does the same, but its
 * only public entry loads a class for every type of the API. On Node 20, that took a plan of 500
 * ConfigMaps from 0.95 s to 1.57 s of CPU time, and from 83 MB to 140 MB.
 */
export async function loginFor({ cluster, user }: ContextConfig): Promise<Login> {
  const currentCredentials = await credentialSource(user);
  let agent: http.Agent | undefined;
  return async (signal) => {
    const credentials = await currentCredentials(signal);
    // A token file usually ends in a newline, which a header cannot hold.
    const token = (user.token ?? credentials.token)?.trim();
    return {
      agent: (agent ??= await agentFor(cluster)),
      ca: readPem(cluster.ca),
      servername: cluster.tlsServerName,
      ...(cluster.skipTlsVerify && { rejectUnauthorized: false }),
      cert: credentials.cert ?? readPem(user.cert),
      key: credentials.key ?? readPem(user.key),
      auth: user.username && `${user.username}:${user.password ?? ''}`,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(user.impersonate && { 'impersonate-user': user.impersonate }),
      },
    };
  };
}

export function readPem({ file, data }: Pem = {}): string | undefined {
  return file ? readFileSync(file, 'utf8') : data && Buffer.from(data, 'base64').toString();
}

/** A pool of connections to the server, through its proxy if it has one. */
async function agentFor(cluster: Cluster): Promise<http.Agent> {
  const { server, proxyUrl, skipTlsVerify, tlsServerName } = cluster;
  const secure = server.startsWith('https:');
  const options = { keepAlive: true };
  if (proxyUrl?.startsWith('socks')) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // This agent does not pass an IP address on to TLS, which would then check for `localhost`.
    const name = tlsServerName || urlToHttpOptions(new URL(server)).hostname || '';
    const tls: https.AgentOptions = {
      checkServerIdentity: (_, cert) => checkServerIdentity(name, cert),
    };
    return new SocksProxyAgent(proxyUrl, { ...options, ...tls });
  }
  if (proxyUrl) {
    const { HttpProxyAgent, HttpsProxyAgent } = await import('hpagent');
    return new (secure ? HttpsProxyAgent : HttpProxyAgent)({ ...options, proxy: proxyUrl });
  }
  if (secure) return new https.Agent(options);
  if (skipTlsVerify) return new http.Agent(options);
  throw new Error('an http:// server needs insecure-skip-tls-verify: true');
}
