import { once } from 'node:events';
import fs, { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { createServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { expect } from 'chai';
import { apply, plan, Stack } from '../../../src/index.js';
import { ConfigMap, Kubernetes } from '../../../tasks/kubernetes/index.js';
import { loadKubeconfig } from '../../../tasks/kubernetes/client/kubeconfig.js';
import { loginFor } from '../../../tasks/kubernetes/client/login.js';
import { Transport } from '../../../tasks/kubernetes/client/transport.js';
import { failure, messages } from '../../support/expect.js';
import { MemoryStore } from '../../support/memory-store.js';
import { scratch } from '../../support/scratch.js';
import { freePort } from '../../support/servers.js';
import {
  cluster,
  eventually,
  kubeconfigFor,
  kubectl,
  recorder,
  refuseWith,
  sandbox,
  useCluster,
} from '../cluster.js';
import { changes, configMap } from '../objects.js';

async function whoIs(via: Kubernetes | Transport) {
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const call = { method: 'POST', path, body: {} } as const;
  const answer: any = await (via instanceof Transport ? via.send(call) : via.request(call));
  return answer.status.userInfo.username;
}

function officialLogin(file: string) {
  const config = new KubeConfig();
  config.loadFromFile(file);
  return async () => {
    const options = {};
    await config.applyToHTTPSOptions(options);
    return options;
  };
}

describe('the Kubernetes connection', () => {
  useCluster();
  afterEach(() => {
    process.env.KUBECONFIG = cluster.kubeconfig;
  });

  it('logs in with a client certificate, or a token file', async () => {
    const [crt, key] = ['crt', 'key'].map((end) => join(dirname(cluster.ca), `clients.${end}`));
    const certified = kubeconfigFor({ 'client-certificate': crt, 'client-key': key });
    expect(await whoIs(new Kubernetes({ kubeconfig: certified }))).to.equal('certified');
    const kubeconfig = kubeconfigFor({ tokenFile: 'token' });
    writeFileSync(join(dirname(kubeconfig), 'token'), 'guest-token\n');
    expect(await whoIs(new Kubernetes({ kubeconfig }))).to.equal('guest');
  });

  it('trusts a server, and names a user, as the official client does', async () => {
    const encoded = (file: string) => readFileSync(file, 'base64');
    const [crt, key] = ['crt', 'key'].map((end) => join(dirname(cluster.ca), `clients.${end}`));
    const users = {
      guest: { token: 'guest-token' },
      certified: { 'client-certificate-data': encoded(crt!), 'client-key-data': encoded(key!) },
    };
    const noFile = { 'certificate-authority': undefined };
    const trusts: [object, RegExp?][] = [
      [{}],
      [{ ...noFile, 'certificate-authority-data': encoded(cluster.ca) }],
      [{ ...noFile, 'insecure-skip-tls-verify': true }],
      [{ 'tls-server-name': 'kubernetes.default' }],
      [{ 'tls-server-name': 'other.example' }, /does not match/],
      [noFile, /self-signed/],
      [{ ...noFile, 'insecure-skip-tls-verify': 'false' }, /self-signed/],
    ];
    for (const [name, user] of Object.entries(users)) {
      for (const [trust, refusal] of trusts) {
        const file = kubeconfigFor(user, trust);
        const config = await loadKubeconfig(file, undefined);
        for (const login of [await loginFor(config), officialLogin(file)]) {
          const transport = new Transport(config, login);
          const answer = await whoIs(transport).catch(String);
          transport.closeIdle();
          expect(answer, JSON.stringify(trust)).to.match(refusal ?? new RegExp(`^${name}$`));
        }
      }
    }
  });

  function plugin(script: string) {
    const kubeconfig = kubeconfigFor({
      exec: { apiVersion: 'client.authentication.k8s.io/v1', command: './login' },
    });
    writeFileSync(join(dirname(kubeconfig), 'login'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    return new Kubernetes({ kubeconfig });
  }

  it('runs an exec plugin once for many requests', async () => {
    const log = join(scratch(), 'log');
    const connection = plugin(
      `echo "$KUBERNETES_EXEC_INFO" >> ${log}; echo '{"status":{"token":"guest-token"}}'`,
    );
    expect(await Promise.all([1, 2, 3].map(() => whoIs(connection)))).to.eql([
      'guest',
      'guest',
      'guest',
    ]);
    expect(JSON.parse(readFileSync(log, 'utf8')).kind).to.equal('ExecCredential');
  });

  it('logs in again, once for all requests, when a token is rejected', async () => {
    const log = join(scratch(), 'log');
    const connection = plugin(
      `[ -e ${log} ] && T=guest-token || T=old; echo >> ${log}; echo '{"status":{"token":"'$T'"}}'`,
    );
    const names = await Promise.all([1, 2, 3].map(() => whoIs(connection)));
    expect([names, readFileSync(log, 'utf8')]).to.eql([Array(3).fill('guest'), '\n\n']);
  });

  it('goes through HTTPS_PROXY, on a tunnel that it keeps', async () => {
    const tunnels: unknown[] = [];
    const proxy = createServer().on('connect', ({ url }, socket) => {
      tunnels.push(url);
      const onward = connect(Number(new URL(cluster.server).port), '127.0.0.1');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      for (const end of [socket, onward]) end.on('error', () => {});
      socket.pipe(onward).pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const where = { server: 'https://cluster.invalid', 'tls-server-name': 'kubernetes' };
    const connection = new Kubernetes({
      kubeconfig: kubeconfigFor({ token: 'guest-token' }, where),
    });
    const { env } = process;
    process.env = { HTTPS_PROXY: `127.0.0.1:${(proxy.address() as AddressInfo).port}` };
    try {
      const names = [await whoIs(connection), await whoIs(connection)];
      expect([names, tunnels]).to.eql([['guest', 'guest'], ['cluster.invalid:443']]);
    } finally {
      process.env = env;
      await connection.close();
      proxy.close();
    }
  });

  it("does not take a gateway's 404 for an absent object", async () => {
    const { kubeconfig } = await recorder(
      ({ url }, response) =>
        url.includes('/configmaps') && response.writeHead(404).end('404 page not found'),
    );
    const { stack } = await sandbox(kubeconfig);
    await failure(plan(stack([configMap('c')])), 'CONNECTION_FAILED', 'not by a Kubernetes API');
    for (const path of ['/apis/none.test/v1', '/apis/none.test', '/api/v9', '/apis/apps/v9/things'])
      expect(await cluster.api.get(path)).to.equal(undefined);
  });

  it('does not take a 404 for a later page as the end of a list', async () => {
    const { kubeconfig } = await recorder(({ url }, response) =>
      url.includes('continue=')
        ? refuseWith(response, 404)
        : response.end(JSON.stringify({ items: [{}], metadata: { continue: 'more' } })),
    );
    const listing = new Kubernetes({ kubeconfig }).list({ path: '/api/v1/secrets' });
    expect(await listing.catch(({ status }) => status)).to.equal(404);
  });

  it('stays with its cluster and user after a run, although the kubeconfig changes', async () => {
    const kubeconfig = kubeconfigFor({ token: 'guest-token' });
    const connection = new Kubernetes({ kubeconfig });
    await connection.target();
    await connection.close();
    writeFileSync(kubeconfig, readFileSync(cluster.kubeconfig));
    expect(await whoIs(connection)).to.equal('guest');
  });

  it("shows no password that is in the server's URL", async () => {
    const at = (server: string) =>
      new Kubernetes({
        kubeconfig: kubeconfigFor(
          { token: 'guest-token' },
          { server: server.replace('//', '//me:hunter2@') },
        ),
      });
    expect(JSON.stringify(await at(cluster.server).target())).not.to.include('hunter2');
    const down = at(`https://127.0.0.1:${await freePort()}`);
    expect((await failure(down.target(), 'CONNECTION_FAILED')).stack).not.to.include('hunter2');
  });

  it('reads a kubeconfig as PowerShell saves it, and merge keys', async () => {
    const kubeconfig = kubeconfigFor({ token: 'guest-token' });
    const merged = readFileSync(kubeconfig, 'utf8').replace(/"user":(\{.*?\})/, '"user":{<<: $1}');
    expect(merged).to.include('<<');
    writeFileSync(kubeconfig, `\ufeff${merged}\r\n`, 'utf16le');
    expect(await whoIs(new Kubernetes({ kubeconfig }))).to.equal('guest');
  });

  it('merges the files in KUBECONFIG as kubectl does: the first wins', async () => {
    const guest = kubeconfigFor({ token: 'guest-token' }, {}, { namespace: 'theirs' });
    process.env.KUBECONFIG = [join(scratch(), 'none'), guest, cluster.kubeconfig].join(delimiter);
    const connection = new Kubernetes();
    expect([await whoIs(connection), await connection.defaultNamespace()]).to.eql([
      'guest',
      'theirs',
    ]);
  });

  it("uses the pod's service account where there is no kubeconfig", async () => {
    const root = scratch();
    const account = join(root, 'var/run/secrets/kubernetes.io/serviceaccount');
    mkdirSync(account, { recursive: true });
    const files = { token: 'guest-token', namespace: 'pods', 'ca.crt': readFileSync(cluster.ca) };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(account, name), text);
    // The account's folder is fixed, so reads of it are sent to a scratch one.
    const [real, env] = [{ existsSync: fs.existsSync, readFileSync }, process.env];
    for (const [name, read] of Object.entries<any>(real)) {
      fs[name] = (path, ...rest) =>
        read(String(path).startsWith('/var/run/secrets/') ? join(root, path) : path, ...rest);
    }
    syncBuiltinESMExports();
    const { hostname, port } = new URL(cluster.server);
    process.env = {
      KUBECONFIG: join(root, 'none'),
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
    };
    try {
      const connection = new Kubernetes();
      expect([await whoIs(connection), await connection.defaultNamespace()]).to.eql([
        'guest',
        'pods',
      ]);
    } finally {
      process.env = env;
      Object.assign(fs, real);
      syncBuiltinESMExports();
    }
  });

  it('says what is wrong with a login, and quotes no credential', async () => {
    const broken = join(scratch(), 'config');
    writeFileSync(broken, 'users:\n- user: {token: "hunter2\n');
    const refused = async (connection: Kubernetes, words: string) =>
      expect((await failure(connection.target(), 'CONNECTION_FAILED', words)).stack).not.to.include(
        'hunter2',
      );
    await refused(new Kubernetes({ kubeconfig: broken }), 'not valid YAML');
    await refused(new Kubernetes({ kubeconfig: `${broken}.none` }), 'no kubeconfig');
    await refused(new Kubernetes({ context: 'prod' }), 'no context named prod');
    await refused(new Kubernetes({ kubeconfig: kubeconfigFor({ token: 'hunter2' }) }), 'rejects');
    const server = `https://127.0.0.1:${await freePort()}`;
    await refused(
      new Kubernetes({ kubeconfig: kubeconfigFor({}, { server }) }),
      `Cannot reach ${server}`,
    );
    const bare = kubeconfigFor({}, { server: '127.0.0.1:1' });
    await refused(new Kubernetes({ kubeconfig: bare }), 'is not a URL');
    await refused(plugin('echo hunter2'), 'did not print JSON');
    for (const options of [{ context: undefined }, { contxt: 'a' }])
      await failure(() => new Kubernetes(options as object), 'INVALID_OPTION');
  });

  it('works for a user who may only read one namespace', async () => {
    const { namespace, stack } = await sandbox();
    await apply(stack([configMap('c', { a: '1', b: '1' })]));
    kubectl(`-n ${namespace} create role reader --verb=get --resource=configmaps`);
    kubectl(`-n ${namespace} create rolebinding reader --role=reader --user=guest`);
    const guest = new Kubernetes({
      kubeconfig: kubeconfigFor({ token: 'guest-token' }),
      namespace,
    });
    const theirs = new Stack(namespace, { connections: [guest], inventory: new MemoryStore() });
    theirs.add(ConfigMap, 'c', { data: { a: '2' } });
    const preview = await eventually('the role', () => plan(theirs).catch(() => false));
    expect(changes(preview)).to.eql(['data.a: "1" → "2"', 'data.b: "1" → absent']);
    expect(messages(preview)).to.include('not confirmed');
  });

  it('waits as long as Retry-After says', async () => {
    const times: number[] = [];
    const { kubeconfig } = await recorder(
      (_, response) =>
        times.push(performance.now()) === 1 &&
        response.writeHead(429, { 'retry-after': '1' }).end(),
    );
    await new Kubernetes({ kubeconfig }).target();
    expect(times).to.have.length(2);
    expect(times[1] - times[0]).to.be.above(900);
  });

  it('connects again when a kept connection is closed under it', async () => {
    let requests = 0;
    const { kubeconfig, seen } = await recorder(
      ({ socket }) => ++requests === 2 && socket.destroy(),
    );
    const connection = new Kubernetes({ kubeconfig });
    await connection.target();
    expect([await whoIs(connection), seen.connections]).to.eql(['admin', 2]);
  });

  it('plans 500 unchanged ConfigMaps in a few requests, on connections that it keeps', async () => {
    const { kubeconfig, seen } = await recorder();
    const { stack } = await sandbox(kubeconfig);
    const items = Array.from({ length: 500 }, (_, i) => configMap(`c${i}`));
    await apply(stack(items));
    expect(seen.connections).to.be.below(40);
    seen.requests.length = 0;
    expect((await plan(stack(items))).summary.unchanged).to.equal(500);
    expect(seen.requests.length).to.be.at.most(15);
    // The namespace's own ConfigMap makes it two pages.
    expect(seen.requests.filter((line) => line.includes('continue='))).to.have.length(1);
    items[7] = configMap('c7', { a: '2' });
    await plan(stack(items));
    expect(seen.requests.filter((line) => !line.startsWith('GET'))).to.have.length(1);
    expect(seen.requests.at(-1)).to.match(/^PATCH .*c7\?.*dryRun=All/);
  });

  it('lists a kind across the cluster once it is in many namespaces', async () => {
    const { kubeconfig, seen } = await recorder();
    const boxes = await Promise.all(Array.from({ length: 20 }, () => sandbox(kubeconfig)));
    await plan(boxes[0].stack(boxes.map(({ namespace }) => configMap('c', {}, { namespace }))));
    expect(seen.requests.filter((line) => line.startsWith('GET')).length).to.be.at.most(15);
  });
});
