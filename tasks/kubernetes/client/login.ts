import { readFileSync } from 'node:fs';
import { Agent, type RequestOptions } from 'node:https';
import { client } from './client.js';
import type { ContextConfig } from './kubeconfig.js';

/** Gives the current `headers`, `auth` and `cert`, and a new `agent` that has the TLS settings. */
export type Login = () => Promise<RequestOptions>;

/** Whether it takes only a token, a certificate or an exec plugin, straight over HTTPS. */
export const isPlain = ({ cluster, user }: ContextConfig): boolean =>
  cluster.server.startsWith('https:') &&
  !cluster.proxyUrl &&
  !(user.authProvider ?? user.username ?? user.impersonateUser);

export const loginFor = (access: ContextConfig): Promise<Login> =>
  isPlain(access) ? plainLogin(access) : anyLogin(access);

export async function anyLogin({ cluster, user }: ContextConfig): Promise<Login> {
  const config = new (await client.whole()).KubeConfig();
  config.loadFromClusterAndUser(cluster, user);
  return async () => {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    return options;
  };
}

const pem = (file: string | undefined, data: string | undefined): Buffer | undefined =>
  file ? readFileSync(file) : data ? Buffer.from(data, 'base64') : undefined;

async function plainLogin({ cluster, user }: ContextConfig): Promise<Login> {
  const plugin = user.exec ? new (await client.plugins()).ExecAuth() : undefined;
  return async () => {
    const options: RequestOptions = {
      cert: pem(user.certFile, user.certData),
      key: pem(user.keyFile, user.keyData),
      headers: {},
    };
    await plugin?.applyAuthentication(user, options);
    if (user.token) options.headers = { Authorization: `Bearer ${user.token}` };
    options.agent = new Agent({
      ca: pem(cluster.caFile, cluster.caData),
      cert: options.cert,
      key: options.key,
      servername: cluster.tlsServerName,
      ...(cluster.skipTLSVerify && { rejectUnauthorized: false }),
    });
    return options;
  };
}
