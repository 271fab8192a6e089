import { once } from 'node:events';
import { createHash } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import {
  apply,
  formatPlan,
  isKnown,
  LocalInventory,
  outputOf,
  plan,
  policy,
  resource,
  Stack,
} from '../../src/index.js';
import { assertPlan, planOffline } from '../../src/testing/index.js';
import { Aws, Bucket, Queue, Subnet, Vpc } from '../../tasks/aws/index.js';
import { Command, Directory, File, Host, Package, Service, User } from '../../tasks/host/index.js';
import { ConfigMap, Kubernetes, manifest, Namespace } from '../../tasks/kubernetes/index.js';
import { Cloud, located, named, Named, thing, Thing } from '../support/cloud.js';
import { define, stackOf } from '../support/define.js';
import { actions, failure } from '../support/expect.js';
import { scratch } from '../support/scratch.js';

describe('planOffline', () => {
  let cloud: Cloud;
  beforeEach(() => {
    cloud = new Cloud();
    const reached = () => expect.fail('the cloud or the store was reached');
    Object.assign(cloud, { before: reached, target: reached, locate: reached, findNeeds: reached });
    Object.assign(cloud, { checkDelete: reached });
    cloud.store.read = reached;
  });

  it('plans against the given objects, and takes the rest for missing', async () => {
    const same = thing('same', { value: '1' });
    const stack = cloud.stack(
      thing('new', { value: (s) => same(s).arn }),
      located('changed', { value: '2' }),
      located('gone', {}, { absent: true }),
    );
    const preview = await planOffline(stack, {
      'test.Thing/same': { id: 'id-1', arn: 'arn:1', value: '1' },
      'test.Located/changed': { label: 'changed', value: '1' },
      'test.Located/gone': { label: 'gone' },
    });
    assertPlan(preview, {
      'test.Thing/new': ['create', 'value'],
      'test.Located/changed': ['update', 'value'],
      'test.Located/gone': 'delete',
    });
    expect(preview.steps[2]!.changes[0]!.expected).to.equal('arn:1');
    expect(preview.steps[2]!.site!.file).to.match(/cloud\.ts$/);
    expect(formatPlan(preview)).to.include('1 unchanged');
  });

  it("counts given objects as the stack's own", async () => {
    const found = { 'test.Named/a': { label: 'a', zone: '1' } };
    const moved = (options) => cloud.stack(named('a', { zone: '2' }, options));
    assertPlan(await planOffline(moved({ replace: 'deleteFirst' }), found), {
      'test.Named/a': ['replace', 'zone'],
    });
    await failure(planOffline(moved({}), found), 'IMMUTABLE_FIELD');
    const kept = moved({ replace: 'deleteFirst', protect: true });
    await failure(planOffline(kept, found), 'PROTECTED');
    assertPlan(await planOffline(moved({}), found, { destroy: true }), {
      'test.Named/a': 'delete',
    });
  });

  it('takes the options of a run, and runs policies', async () => {
    const stack = cloud.stack(thing('a'), thing('b'));
    assertPlan(await planOffline(stack, {}, { target: 'a' }), { 'test.Thing/a': 'create' });
    const policies = [policy('none', (review) => review.deny(review.all(Thing)[1]!, 'no'))];
    await failure(planOffline(stack, {}, { policies }), 'POLICY_DENIED', 'test.Thing/b');
  });

  it('needs the object of a lookup', async () => {
    const stack = cloud.stack((s) => s.lookup(Named, 'a', { label: 'a' }));
    await failure(planOffline(stack), 'NOT_FOUND');
    assertPlan(await planOffline(stack, { 'test.Named/a': { label: 'a' } }), {});
  });

  it('makes no connection that waits, and reads no other stack', async () => {
    class Far extends Cloud {
      constructor(options) {
        super(options);
        expect.fail('it was made');
      }
    }
    const other = new Stack('other', { connections: [cloud], inventory: cloud.store });
    other.output('arn', thing('far')(other).arn);
    const stack = cloud.stack(thing('taker', { value: outputOf(other, 'arn') }));
    const connection = stack.connect(Far, { name: 'db' }, { after: named('server')(stack) });
    named('role', { value: 'new' }, { connection })(stack);
    const found = {
      'test.Named/server': { label: 'server' },
      'test.Named/role@db': { label: 'role', value: 'old' },
    };
    assertPlan(await planOffline(stack, found), {
      'test.Named/role@db': ['update', 'value'],
      'test.Thing/taker': 'create',
    });
    assertPlan(await planOffline(stack, found, { destroy: true }), {
      'test.Named/role@db': 'delete',
      'test.Named/server': 'delete',
    });
  });

  it('refuses a key that no task has, and what is not found data', async () => {
    const stack = cloud.stack(thing('main'));
    for (const key of ['test.Thing/mian', 'main'])
      await failure(planOffline(stack, { [key]: {} }), 'NOT_IN_STACK', 'mean test.Thing/main?');
    await failure(planOffline(stack, { 'test.Thing/main': true as any }), 'INVALID_VALUE');
    await failure(planOffline(stack, new Map() as any), 'INVALID_OPTION');
  });

  it('gives a plan that can be neither applied nor saved, and leaves the stack as it was', async () => {
    const Sample = define();
    const stack = stackOf(Sample.of('a'));
    const preview = await planOffline(stack, { [`${stack.declarations[0]!.key}`]: {} });
    await failure(apply(preview), 'INVALID_PLAN', 'offline');
    await failure(() => preview.serialize(), 'INVALID_PLAN');
    expect([actions(preview), (await plan(stack)).summary.create]).to.eql([[], 1]);
  });

  describe('with the packs', () => {
    const server = createServer((socket) => (calls++, socket.destroy()));
    const environment = { ...process.env };
    let calls = 0;
    let url: string;
    before(async () => {
      await once(server.listen(0, '127.0.0.1'), 'listening');
      url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
      Object.assign(process.env, {
        AWS_EC2_METADATA_DISABLED: 'true',
        AWS_ACCESS_KEY_ID: 'test',
        AWS_SECRET_ACCESS_KEY: 'test',
      });
    });
    after(() => {
      server.close();
      for (const name of Object.keys(process.env).filter((one) => one.startsWith('AWS_')))
        if (name in environment) process.env[name] = environment[name];
        else delete process.env[name];
    });

    it('reaches no host, cluster, account, download or inventory', async () => {
      const [root, folder] = [scratch(), scratch()];
      // A run that read any of these would fail, or plan no creation.
      const kubeconfig = join(folder, 'kubeconfig');
      for (const path of [kubeconfig, join(folder, 'test.json'), join(root, 'new')])
        writeFileSync(path, '{');
      const connections = [
        new Host({ root }),
        new Kubernetes({ kubeconfig }),
        new Aws({ region: 'eu-west-1', endpoint: url }),
      ];
      const unread: string[] = [];
      const reading = policy('reading', async (review) => {
        for (const { name, contents } of review.all(File))
          if (isKnown(contents)) await contents?.text();
          else unread.push(name);
      });
      const inventory = new LocalInventory(folder);
      const stack = new Stack('test', { connections, inventory, policies: [reading] });
      const sha256 = createHash('sha256').update('pinned').digest('hex');
      stack.add(File, '/new');
      stack.add(File, '/download', { contents: resource.url(`${url}/a`) });
      stack.add(File, '/pinned', { contents: resource.url(`${url}/b`, { sha256 }) });
      stack.add(File, '/lazy', { contents: resource.lazy(() => resource.url(`${url}/c`)) });
      const config = stack.add(File, '/etc/app.conf', { contents: 'new', mode: '0644' });
      stack.add(Directory, '/old', {}, { absent: true });
      stack.add(User, 'app');
      stack.add(Package, 'app');
      stack.add(Service, 'app', { running: true }, { refreshOn: config });
      stack.add(Command, 'migrate', { argv: ['true'], creates: '/migrated' });
      const namespace = stack.add(Namespace, 'shop');
      stack.add(ConfigMap, 'settings', { namespace, data: { a: '2' } });
      const metadata = { name: 'web', namespace: 'shop' };
      stack.add(manifest({ apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: {} }));
      const replace = { replace: 'deleteFirst' } as const;
      const vpc = stack.add(Vpc, 'main', { cidrBlock: '10.0.0.0/16' });
      stack.add(Subnet, 'a', { vpc, cidrBlock: '10.0.2.0/24' }, replace);
      stack.add(Bucket, 'logs');
      stack.add(Queue, 'jobs');

      const found = {
        'host.File//pinned': { contents: 'pinned' },
        'host.File//etc/app.conf': { contents: 'old', mode: 0o644 },
        'host.Directory//old': {},
        'host.Service/app': { running: true },
        'kubernetes.Namespace/shop': { uid: 'u1' },
        'kubernetes.ConfigMap/settings': { uid: 'u2', namespace: 'shop', data: { a: '1' } },
        'aws.Vpc/main': { id: 'vpc-1', cidrBlock: '10.0.0.0/16' },
        'aws.Subnet/a': { id: 'subnet-1', vpc: 'vpc-1', cidrBlock: '10.0.1.0/24' },
      };
      assertPlan(await planOffline(stack, found), {
        'host.File//new': 'create',
        'host.File//download': 'create',
        'host.File//lazy': 'create',
        'host.File//etc/app.conf': ['update', 'contents'],
        'host.Directory//old': 'delete',
        'host.User/app': 'create',
        'host.Package/app': 'create',
        'host.Service/app': 'refresh',
        'host.Command/migrate': 'create',
        'kubernetes.ConfigMap/settings': ['update', 'data.a'],
        'kubernetes.Object/Deployment/shop/web': 'create',
        'aws.Subnet/a': 'replace',
        'aws.Bucket/logs': 'create',
        'aws.Queue/jobs': 'create',
      });
      expect(unread).to.eql(['/download', '/pinned', '/lazy']);
      const destroyed = await planOffline(stack, found, { destroy: true });
      expect(actions(destroyed)).to.include.members([
        'delete aws.Vpc/main',
        'delete kubernetes.Namespace/shop',
        'delete host.File//pinned',
      ]);
      expect([calls, readdirSync(root), readdirSync(folder).length]).to.eql([0, ['new'], 2]);
    });
  });
});
