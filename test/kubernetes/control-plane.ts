import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kubernetes } from '../../tasks/kubernetes/index.js';
import { scratch } from '../support/scratch.js';
import { freePort, startServer } from '../support/servers.js';

export const KUBERNETES_PACKAGES = ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd=3.4'];

/** Writes a kubeconfig with one context, `test`, and returns its path. */
export function writeKubeconfig(cluster: object, user: object, context: object = {}) {
  const file = join(scratch(), 'config');
  const config = {
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', ...context } }],
    'current-context': 'test',
  };
  writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...config }));
  return file;
}

/** Starts etcd, an API server and a controller manager on loopback. */
export async function startControlPlane(bin: string) {
  const dir = scratch();
  const [client, peer, port] = [await freePort(), await freePort(), await freePort()];
  const [etcd, peers] = [client, peer].map((one) => `http://127.0.0.1:${one}`);
  const [key, tokens] = [join(dir, 'sa.key'), join(dir, 'tokens.csv')];
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(key, privateKey.export({ type: 'pkcs1', format: 'pem' }));
  writeFileSync(tokens, 'admin-token,admin,admin,system:masters\nguest-token,guest,guest\n');
  const [authority, authorityKey] = [join(dir, 'clients.crt'), join(dir, 'clients.key')];
  const subject = '-subj /O=system:masters/CN=certified';
  const openssl = `req -x509 -newkey rsa:2048 -nodes ${subject} -keyout ${authorityKey} -out ${authority}`;
  execFileSync('openssl', openssl.split(' '), { stdio: 'ignore' });
  const [server, ca] = [`https://127.0.0.1:${port}`, join(dir, 'apiserver.crt')];
  const kubeconfig = writeKubeconfig(
    { server, 'certificate-authority': ca },
    { token: 'admin-token' },
  );
  const api = new Kubernetes({ kubeconfig });

  const running = new Map<string, () => Promise<unknown>>();
  const run = async (program: string, flags: object, isUp: () => Promise<unknown>) => {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    running.set(program, await startServer(join(bin, program), args, isUp));
  };
  const startApiServer = () =>
    run(
      'kube-apiserver',
      {
        'etcd-servers': etcd,
        'bind-address': '127.0.0.1',
        'advertise-address': '127.0.0.1',
        'secure-port': port,
        'endpoint-reconciler-type': 'none',
        'cert-dir': dir,
        'token-auth-file': tokens,
        'client-ca-file': authority,
        'authorization-mode': 'RBAC',
        'service-account-key-file': key,
        'service-account-signing-key-file': key,
        'service-account-issuer': server,
        'service-cluster-ip-range': '10.96.0.0/16',
        // An aggregated API is then looked for at its endpoints, of which there are none to dial.
        'enable-aggregator-routing': true,
      },
      // The controller manager exits if the server is not healthy within ten seconds. The answer
      // of /healthz is not JSON, so it arrives as an error.
      async () =>
        (await api.get('/healthz').catch(({ status }) => status === 200)) &&
        api.get('/api/v1/namespaces/default'),
    );
  await run(
    'etcd',
    {
      'data-dir': join(dir, 'etcd'),
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peers,
      'initial-advertise-peer-urls': peers,
      'initial-cluster': `default=${peers}`,
    },
    async () => (await fetch(`${etcd}/health`)).ok,
  );
  await startApiServer();
  await run(
    'kube-controller-manager',
    {
      kubeconfig,
      'bind-address': '127.0.0.1',
      'secure-port': 0,
      'leader-elect': false,
      'service-account-private-key-file': key,
      'root-ca-file': ca,
      'flex-volume-plugin-dir': join(dir, 'flex'),
      'kube-api-qps': 500,
      'kube-api-burst': 500,
    },
    () => api.get('/api/v1/namespaces/default/serviceaccounts/default'),
  );

  return {
    server,
    ca,
    kubeconfig,
    api,
    /** Kills the API server and starts it again. */
    async restart() {
      await running.get('kube-apiserver')!();
      await startApiServer();
    },
    async stop() {
      for (const stop of [...running.values()].reverse()) await stop();
    },
  };
}
