import { execFile, spawn } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer, type AddressInfo, type Server } from 'node:net';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { loadKubeconfig } from '../../../tasks/kubernetes/client/kubeconfig.js';
import { loginFor } from '../../../tasks/kubernetes/client/login.js';
import { Kubernetes } from '../../../tasks/kubernetes/index.js';
import { failure } from '../../support/expect.js';
import { project } from '../../support/project.js';
import { scratch } from '../../support/scratch.js';
import { cluster, kubeconfigFor, kubectl, recorder, sandbox, useCluster } from '../cluster.js';
import { writeKubeconfig } from '../control-plane.js';
import { configMap } from '../objects.js';

async function userInfo(kubeconfig: string) {
  const connection = new Kubernetes({ kubeconfig });
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const answer: any = await connection.request({ method: 'POST', path, body: {} });
  await connection.close();
  return answer.status.userInfo;
}

const whoIs = async (kubeconfig: string) => (await userInfo(kubeconfig)).username;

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
    [
      'a token beside a missing token file',
      () => ({ token: 'guest-token', tokenFile: '-' }),
      'guest',
    ],
    [
      'a token file beside a token',
      () => ({ token: 'old', tokenFile: file('guest-token') }),
      'guest',
    ],
    ['a token beside a plugin', () => ({ token: 'guest-token', ...shell('exit 1') }), 'guest'],
    [
      'a token file beside a plugin',
      () => ({ tokenFile: file('guest-token'), ...shell('exit 1') }),
      'guest',
    ],
    [
      'a certificate beside a plugin',
      () => ({
        'client-certificate': file(clientPem('crt')),
        'client-key': file(clientPem('key')),
        ...shell('exit 1'),
      }),
      'certified',
    ],
    [
      'a plugin that reads its input',
      () => shell(`[ -t 0 ] || cat; echo '{"status":{"token":"guest-token"}}'`),
      'guest',
    ],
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
    const sent: unknown[] = [];
    const { kubeconfig } = await recorder(({ headers }) => void sent.push(headers.authorization));
    const strict = file(readFileSync(kubeconfig, 'utf8').replace('verify":true', 'verify":false'));
    const answer = await whoIs(strict).catch(({ message }) => message);
    expect([answer.includes('system:anonymous'), sent]).to.eql([true, [undefined]]);
  });

  it('works through kubectl proxy, with or without a user', async () => {
    const flags = [`--kubeconfig=${cluster.kubeconfig}`, 'proxy', '--port=0'];
    const proxy = spawn(join(cluster.bin, 'kubectl'), flags);
    try {
      const [started] = await once(proxy.stdout, 'data');
      const server = `http://${/127\.0\.0\.1:\d+/.exec(started)}`;
      for (const user of [{}, { token: 'guest-token' }, shell('exit 1')])
        expect(await whoIs(writeKubeconfig({ server }, user))).to.equal('admin');
    } finally {
      proxy.kill();
    }
  });

  it('acts as another user with the groups, UID and extras that kubectl sends', async () => {
    const kubeconfig = kubeconfigFor({
      token: 'admin-token',
      as: 'someone',
      'as-uid': '7',
      'as-groups': ['a', 'b'],
      'as-user-extra': { 'example.test/scope': ['c', 'd'] },
    });
    const theirs = JSON.parse(kubectl(`auth whoami -o json --kubeconfig=${kubeconfig}`));
    expect(await userInfo(kubeconfig))
      .to.eql(theirs.status.userInfo)
      .and.include({ uid: '7' });
  });

  it('tells a plugin about the cluster as kubectl does, if it asks', async () => {
    const where = {
      'tls-server-name': 'kubernetes',
      extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { a: [1, 'b', true] } }],
    };
    const apiVersion = 'client.authentication.k8s.io/v1';
    const answer = { kind: 'ExecCredential', apiVersion, status: { token: 'guest-token' } };
    for (const provideClusterInfo of [true, false]) {
      const log = file('');
      const script = `echo "$KUBERNETES_EXEC_INFO" >> ${log}; echo '${JSON.stringify(answer)}'`;
      const user = shell(script, { apiVersion, interactiveMode: 'Never', provideClusterInfo });
      const kubeconfig = kubeconfigFor(user, where);
      await whoIs(kubeconfig);
      kubectl(`auth whoami --kubeconfig=${kubeconfig}`);
      const [ours, theirs] = readFileSync(log, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect(ours).to.eql(theirs);
      expect('cluster' in ours.spec).to.equal(provideClusterInfo);
    }
  });

  it('gives a plugin the terminal, unless it says Never', async function () {
    if (process.platform !== 'linux') this.skip();
    const script = `echo "Name? $KUBERNETES_EXEC_INFO" >&2; read who; echo '{"status":{"token":"'\${who:-admin}'-token"}}'`;
    const program = `const { Kubernetes } = await import('./tasks/kubernetes/index.ts');
      for (const kubeconfig of process.argv.slice(1))
        console.log('id:', (await new Kubernetes({ kubeconfig }).target()).id);`;
    const files = ['Never', 'Always'].map((interactiveMode) =>
      kubeconfigFor(shell(script, { interactiveMode })),
    );
    const command = `${process.execPath} --import tsx --input-type=module -e "$PROGRAM" ${files.join(' ')}`;
    const running = promisify(execFile)('script', ['-qec', command, '/dev/null'], {
      env: { ...process.env, PROGRAM: program },
    });
    running.child.stdin!.write('guest\n');
    // An admin sees the cluster's UID, and a guest its URL.
    expect((await running).stdout).to.match(
      /Name\? .*"interactive":false.*id: [\da-f-]{36}.*Name\? .*"interactive":true.*id: https:/s,
    );
  });

  it('runs a plugin again if its token is refused before it expires', async () => {
    const log = join(scratch(), 'log');
    const status = `{"token":"'$T'","expirationTimestamp":"2999-01-01T00:00:00Z"}`;
    const user = shell(
      `[ -e ${log} ] && T=guest-token || T=revoked; touch ${log}; echo '{"status":${status}}'`,
    );
    expect(await whoIs(kubeconfigFor(user))).to.equal('guest');
  });

  it('reads a kubeconfig as it is typed', async () => {
    const kubeconfig = file(`current-context: 2026
contexts: [
{name: 2026, context: {cluster: no, user: 010}},
]
clusters:
- {name: no, cluster: {server: "https://127.0.0.1:1", insecure-skip-tls-verify: yes}}
users:
- {name: 010, user: {exec: {command: login, args: [012345678901, 1.10, on]}}}
`);
    const { cluster: where, user } = await loadKubeconfig(kubeconfig, undefined);
    expect([where.skipTlsVerify, user.exec!.args]).to.eql([true, ['012345678901', '1.10', 'on']]);
  });

  it("says that a key is not the certificate's, and shows no password in the server's URL", async () => {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const key = file(privateKey.export({ type: 'pkcs8', format: 'pem' }) as string);
    const mismatched = kubeconfigFor({
      'client-certificate': file(clientPem('crt')),
      'client-key': key,
    });
    await failure(whoIs(mismatched), 'CONNECTION_FAILED', 'key does not belong', 'made together');
    const server = cluster.server.replace('//', '//me:hunter2@');
    const rejected = whoIs(kubeconfigFor({ token: 'wrong' }, { server }));
    expect((await failure(rejected, 'CONNECTION_FAILED', 'rejects')).stack).not.to.include(
      'hunter2',
    );
  });

  it('passes on the warnings of a dry run, as the server wrote them', async () => {
    const { connection, path } = await sandbox();
    const warnings: string[] = [];
    await connection.request({
      method: 'POST',
      path: path('configmaps'),
      query: { dryRun: 'All' },
      body: { ...configMap('c'), 'é, "a"': 1, b: 1 },
      onWarning: (text) => warnings.push(text),
    });
    expect(warnings).to.have.members([String.raw`unknown field "é, \"a\""`, 'unknown field "b"']);
  });

  it('leaves it to a SOCKS proxy to resolve the name of the server', async () => {
    let asked = '';
    const proxy = createServer(async (socket) => {
      await once(socket, 'data');
      socket.write(Buffer.from([5, 0]));
      asked = (await once(socket, 'data'))[0].subarray(5, -2).toString();
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      tunnel(socket, cluster.server);
    });
    const where = {
      server: 'https://localhost',
      'tls-server-name': 'kubernetes',
      'proxy-url': `socks5://${await listen(proxy)}`,
    };
    expect([await whoIs(kubeconfigFor({ token: 'guest-token' }, where)), asked]).to.eql([
      'guest',
      'localhost',
    ]);
  });

  for (const [expirationTimestamp, runs] of [
    ['2999-01-01T00:00:00Z', 1],
    ['2001-01-01T00:00:00Z', 2],
    [undefined, 1],
  ] as const) {
    it(`runs a plugin ${runs} time(s) for two logins if its token expires at ${expirationTimestamp ?? 'no time'}`, async () => {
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

  it('says why a plugin failed, and quotes neither its arguments nor its output', async function () {
    // At a terminal, the plugin shows its reason itself.
    if (process.stdin.isTTY || process.stderr.isTTY) this.skip();
    for (const [user, words] of [
      [shell('echo hunter2; echo session expired >&2; exit 1'), 'session expired'],
      [shell('echo hunter2; exit 3'), 'exited with 3'],
      [shell('echo hunter2', { interactiveMode: 'Always' }), 'needs a terminal'],
      [shell(`echo '{"token":"hunter2"}'`), 'Cannot log in'],
      [{ exec: { command: './none', args: ['hunter2'] } }, 'ENOENT'],
      [{ exec: { command: './none', installHint: 'Get it from IT.' } }, 'Get it from IT.'],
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
