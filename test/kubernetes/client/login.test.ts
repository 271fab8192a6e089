import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer, type AddressInfo, type Server } from 'node:net';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { loadKubeconfig } from '../../../tasks/kubernetes/client/kubeconfig.js';
import { loginFor } from '../../../tasks/kubernetes/client/login.js';
import { Kubernetes } from '../../../tasks/kubernetes/index.js';
import { failure } from '../../support/expect.js';
import { project } from '../../support/project.js';
import { scratch } from '../../support/scratch.js';
import { cluster, kubeconfigFor, recorder, sandbox, useCluster } from '../cluster.js';
import { writeKubeconfig } from '../control-plane.js';
import { configMap } from '../objects.js';

async function whoIs(kubeconfig: string) {
  const connection = new Kubernetes({ kubeconfig });
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const answer: any = await connection.request({ method: 'POST', path, body: {} });
  await connection.close();
  return answer.status.userInfo.username;
}

function file(text: string) {
  const path = join(scratch(), 'file');
  writeFileSync(path, text);
  return path;
}

const shell = (script: string, rest = {}) => ({
  exec: { command: 'sh', args: ['-c', script], ...rest },
});
const printing = (status: object) => shell(`cat ${file(JSON.stringify({ status }))}`);

describe('logging in to Kubernetes', () => {
  useCluster();
  const servers: Server[] = [];
  after(() => servers.forEach((server) => server.close()));

  async function listen(server: Server) {
    servers.push(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  function tunnel(socket, server: string) {
    const onward = connect(Number(new URL(server).port), '127.0.0.1');
    for (const end of [socket, onward]) end.on('error', () => {});
    socket.pipe(onward).pipe(socket);
  }

  const clientPem = (end: string) =>
    readFileSync(join(dirname(cluster.ca), `clients.${end}`), 'utf8');
  const users: [way: string, user: () => object, name: string][] = [
    ['impersonation', () => ({ token: 'admin-token', as: 'someone' }), 'someone'],
    ['token-file', () => ({ 'token-file': file('guest-token\n') }), 'guest'],
    ['a token beside a token file', () => ({ token: 'guest-token', 'token-file': '-' }), 'guest'],
    [
      "a plugin's arguments and environment",
      () =>
        shell(`echo '{"status":{"token":"'$WHO'-token"}}'`, {
          env: [{ name: 'WHO', value: 'guest' }],
        }),
      'guest',
    ],
    [
      "a plugin's certificate",
      () => printing({ clientCertificateData: clientPem('crt'), clientKeyData: clientPem('key') }),
      'certified',
    ],
    [
      'an auth-provider',
      () => ({ 'auth-provider': { name: 'gcp', config: { 'access-token': 'guest-token' } } }),
      'guest',
    ],
  ];
  for (const [way, user, name] of users) {
    it(`works with ${way}`, async () => {
      expect(await whoIs(kubeconfigFor(user()))).to.equal(name);
    });
  }

  it('sends a user name and a password, also one that YAML reads as a number', async () => {
    const server = `http://${await listen(
      createHttpServer(({ headers }, response) => response.end(JSON.stringify(headers))),
    )}`;
    const where = { server, 'insecure-skip-tls-verify': true };
    const connection = new Kubernetes({
      kubeconfig: writeKubeconfig(where, { username: 'me', password: 1234 }),
    });
    expect((await connection.get('/'))!.authorization).to.equal(`Basic ${btoa('me:1234')}`);
    await connection.close();
  });

  it('sends no token in plain text unless the kubeconfig allows it', async () => {
    const { kubeconfig, seen } = await recorder();
    const strict = file(readFileSync(kubeconfig, 'utf8').replace('verify":true', 'verify":false'));
    await failure(whoIs(strict), 'CONNECTION_FAILED', 'Cannot log in');
    expect(seen.requests).to.eql([]);
  });

  for (const [expirationTimestamp, runs] of [
    ['2999-01-01T00:00:00Z', 1],
    ['2001-01-01T00:00:00Z', 2],
  ] as const) {
    it(`runs a plugin ${runs} time(s) for two logins if its token expires at ${expirationTimestamp}`, async () => {
      const log = file('');
      const output = JSON.stringify({ status: { token: 't', expirationTimestamp } });
      const kubeconfig = kubeconfigFor(shell(`echo >> ${log}; echo '${output}'`));
      const login = await loginFor(await loadKubeconfig(kubeconfig, undefined));
      const { signal } = new AbortController();
      await login(signal);
      await login(signal);
      expect(readFileSync(log, 'utf8')).to.have.length(runs);
    });
  }

  it('says why a plugin failed, and quotes neither its arguments nor its output', async () => {
    for (const [user, words] of [
      [shell('echo hunter2; echo session expired >&2; exit 1'), 'session expired'],
      [shell('echo hunter2; exit 3'), 'exited with 3'],
      [shell(`echo '{"token":"hunter2"}'`), 'Cannot log in'],
      [{ exec: { command: './none', args: ['hunter2'] } }, 'ENOENT'],
    ] as const) {
      const { stack } = await failure(whoIs(kubeconfigFor(user)), 'CONNECTION_FAILED', words);
      expect(stack).not.to.include('hunter2');
    }
  });

  it('goes through a SOCKS proxy, with the TLS settings of the cluster', async () => {
    let tunnels = 0;
    const proxy = createServer(async (socket) => {
      await once(socket, 'data');
      socket.write(Buffer.from([5, 0]));
      await once(socket, 'data');
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      tunnels++;
      tunnel(socket, cluster.server);
    });
    const user = printing({
      clientCertificateData: clientPem('crt'),
      clientKeyData: clientPem('key'),
    });
    const where = {
      'proxy-url': `socks5://${await listen(proxy)}`,
      'tls-server-name': 'kubernetes',
    };
    expect([await whoIs(kubeconfigFor(user, where)), tunnels]).to.eql(['certified', 1]);
    const misnamed = kubeconfigFor(user, { ...where, 'tls-server-name': 'other.example' });
    await failure(whoIs(misnamed), 'CONNECTION_FAILED', 'does not match');
    const byAddress = { 'proxy-url': where['proxy-url'] };
    expect(await whoIs(kubeconfigFor(user, byAddress))).to.equal('certified');
    // The proxy leads to the one server, whatever address it is asked for.
    const elsewhere = { ...byAddress, server: cluster.server.replace('127.0.0.1', '127.0.0.2') };
    await failure(
      whoIs(kubeconfigFor(user, elsewhere)),
      'CONNECTION_FAILED',
      '127.0.0.2 is not in',
    );
  });

  it('needs the official client only for an auth-provider', async () => {
    const { namespace } = await sandbox();
    const hook = `export const resolve = (specifier, context, next) =>
      next(specifier.replace('@kubernetes/client-node', 'not-installed'), context);`;
    const { trueup, dir } = project({
      'hook.mjs': hook,
      'hide.mjs': `import { register } from 'node:module'; register('./hook.mjs', import.meta.url);`,
      'c.json': JSON.stringify(configMap('c')),
    });
    const run = (user: object) =>
      trueup(`plan -f c.json --stack s -n ${namespace} --kubeconfig ${kubeconfigFor(user)}`, {
        NODE_OPTIONS: `--import=${pathToFileURL(join(dir, 'hide.mjs'))}`,
      });
    expect((await run(printing({ token: 'admin-token' }))).stdout).to.include('1 to create');
    expect((await run({ 'auth-provider': { name: 'oidc' } })).stderr)
      .to.include('MISSING_PACKAGE')
      .and.include('npm install @kubernetes/client-node@1.4');
  });
});
