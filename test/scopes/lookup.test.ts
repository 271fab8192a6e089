import { expect } from 'chai';
import {
  apply,
  destroy,
  explain,
  field,
  formatPlan,
  output,
  plan,
  secret,
  status,
  t,
} from '../../src/index.js';
import { File } from '../../tasks/host/index.js';
import { Cloud, Named } from '../support/cloud.js';
import { define, stackOf } from '../support/define.js';
import { actions, failure, messages } from '../support/expect.js';
import { scratchHost } from '../support/host.js';
import { put } from './support.js';

describe('a lookup', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const lookUp = (scope, props = {}) => scope.lookup(Named, 'db', { label: 'db', ...props });

  it('needs its object, whose outputs the plan knows', async () => {
    const stack = cloud.stack((s) => put(s, 'app', { value: output(lookUp(s), 'value') }));
    await failure(plan(stack), 'NOT_FOUND', 'It is looked up');
    cloud.plant({ label: 'db', value: 'there' });
    expect((await plan(stack)).steps[0]!.changes.map(({ expected }) => expected)).to.include(
      'there',
    );
  });

  it('is never written or owned, whatever its scope or the run says', async () => {
    cloud.plant({ label: 'db', value: 'there' });
    const stack = (value) =>
      cloud.stack((s) => lookUp(s.scope('a', { adopt: true, lifecycle: 'Sync' }), { value }));
    await failure(apply(stack('other'), { lifecycles: { '*': 'Sync' } }), 'VALIDATION_FAILED');
    await apply(stack('there'));
    await destroy(stack('there'));
    await apply(
      cloud.stack((s) => put(s, 'other')),
      { prune: true },
    );
    expect(cloud.log).to.eql(['create other']);
    await failure(
      () => cloud.stack().lookup(Named, 'db', { label: 'db' }, { adopt: true } as never),
      'INVALID_OPTION',
    );
  });

  it('gives up an object that was managed, and deletes nothing', async () => {
    await apply(cloud.stack((s) => put(s, 'db')));
    const planned = await plan(cloud.stack(lookUp), { prune: true });
    expect(planned.ownership).to.eql([{ task: 'test.Named/db', kind: 'release' }]);
    await apply(planned);
    await destroy(cloud.stack());
    expect(cloud.names).to.eql(['db']);
  });

  it('does not keep a destroy from what its scope comes after', async () => {
    cloud.plant({ label: 'db' });
    const stack = cloud.stack((s) => lookUp(s.scope('app', { after: put(s, 'base') })));
    await apply(stack);
    await destroy(stack);
    expect(cloud.names).to.eql(['db']);
  });

  it('takes no defaults and needs no required field, but for its identity', async () => {
    const Queue = define(
      {
        size: t.integer,
        kind: field(t.string, { required: true }),
        region: field(t.string, { identity: true }),
        in: field(t.string, { identity: true, required: true }),
      },
      {},
      { size: 1, region: 'eu' },
    );
    Queue.world.set('q', { size: 5, kind: 'fifo', region: 'eu', in: 'x' });
    const stack = stackOf();
    expect({ ...stack.lookup(Queue, 'q', { in: 'x' } as never) }).to.include({
      size: undefined,
      region: 'eu',
    });
    expect((await plan(stack)).summary.unchanged).to.equal(1);
    await failure(() => stack.lookup(Queue, 'r'), 'INVALID_VALUE', 'in is required');
  });

  it('spares hooks the required fields that it leaves out, or names them', async () => {
    const needsKind = function (this: any) {
      return { kind: this.kind.trim() };
    };
    const fields = { kind: field(t.string, { required: true }) };
    const [checking, finding] = [stackOf(), stackOf()];
    checking.lookup(define(fields, { find: async () => ({}), checkChanges: needsKind }), 'q');
    expect((await plan(checking)).summary.unchanged).to.equal(1);
    finding.lookup(define(fields, { find: needsKind }), 'q');
    await failure(plan(finding), 'TASK_FAILED', 'The lookup leaves out kind');
  });

  it('reads a file', async () => {
    const host = scratchHost();
    host.put('/a', 'text');
    await apply(
      host.stack((s) => s.add(File, '/b', { contents: output(s.lookup(File, '/a'), 'contents') })),
    );
    expect(host.read('/b')).to.equal('text');
  });

  it('refers to the task that another scope manages, and adds nothing to it', async () => {
    const both = (props) =>
      cloud.stack((s) => {
        put(s.scope('app'), 'app', { value: output(lookUp(s.scope('app'), props), 'arn') });
        put(s.scope('infra'), 'db', { tags: { a: '1', b: '2' } });
      });
    expect(actions(await plan(both({ tags: { a: '1' } }), { scope: 'app' }))).to.eql([
      'create test.Named/app',
      'create test.Named/db',
    ]);
    await failure(
      plan(both({ tags: { c: '3' } })),
      'DUPLICATE_TASK',
      'the scope infra',
      'the scope app',
      'tags',
    );
    await failure(
      () => cloud.stack(lookUp, (s) => put(s.scope('a'), 'db', {}, { absent: true })),
      'DUPLICATE_TASK',
      'absent',
    );
  });

  it('can make a secret of what another scope manages', async () => {
    const stack = cloud.stack((s) => lookUp(s, { value: secret('hunter2-x') }));
    put(stack.scope('infra'), 'db', { value: 'hunter2-x' });
    expect((await plan(stack)).steps[0]!.changes.map(({ expected }) => expected)).to.deep.include({
      $: 'secret',
    });
    expect(formatPlan(await plan(stack))).not.to.include('hunter2');
  });

  it('is not read in a scope that is ignored, unless another needs it', async () => {
    const stack = cloud.stack((s) => lookUp(s.scope('off', { lifecycle: 'Ignore' })));
    expect((await plan(stack)).hasChanges).to.equal(false);
    lookUp(stack.scope('on'));
    await failure(plan(stack), 'NOT_FOUND');
  });

  it('is what the error for a task outside the stack suggests', async () => {
    const stack = cloud.stack((s) => put(s, 'a', {}, { after: Named.of('b', { label: 'b' }) }));
    await failure(plan(stack), 'NOT_IN_STACK', 'stack.lookup()');
  });
});

describe('a lifecycle that only reads', () => {
  class Port {
    @field(t.string) name?: string;
    @field(t.string) protocol = 'tcp';
  }
  const port = t.object(() => Port);
  const Queue = define(
    { size: t.integer, main: port, ports: t.keyed('name', port), all: t.set(port) },
    {},
    { size: 1 },
  );
  const found = { name: 'a', protocol: 'udp' };
  const stack = (lifecycle, more = {}) => {
    Queue.world.set('q', { size: 5, main: found, ports: [found], all: [found] });
    const made = stackOf();
    made.add(
      Queue,
      'q',
      { main: { name: 'a' }, ports: [{ name: 'a' }], all: [{ name: 'a' }], ...more },
      { lifecycle },
    );
    return made;
  };

  it('checks what is given, and no class default', async () => {
    expect((await status(stack('ExistsAndValidates'))).healthy).to.equal(true);
    expect(messages(await plan(stack('ExistsAndWarnIfChanges')))).to.equal('');
    await failure(
      plan(stack('ExistsAndValidates', { size: 1 })),
      'VALIDATION_FAILED',
      'size is 5, not 1',
    );
    await failure(
      plan(stack('ExistsAndValidates', { ports: [{ name: 'a', protocol: 'tcp' }] })),
      'VALIDATION_FAILED',
      'ports[a].protocol',
    );
  });

  it('applies the defaults once a run makes it write', async () => {
    const { steps } = await plan(stack('ExistsAndValidates'), { lifecycles: { q: 'Sync' } });
    expect(steps[0]!.changes.map(({ path }) => path)).to.include.members(['size', 'main.protocol']);
  });

  it('explains a class default that is not compared', async () => {
    const Class = define({ size: t.integer }, {}, { size: 1 });
    Class.world.set('a', { size: 2 });
    const stack = new Cloud().stack();
    const task = stack.add(Class, 'a', {}, { lifecycle: 'ExistsAndValidates' });
    const [size] = (await explain(stack, task)).fields;
    expect(size).to.include({ rule: 'dontCare', reason: 'only its class gives it' });
  });
});
