import { expect } from 'chai';
import { field, plan, t } from '../../src/index.js';
import { assertPlan, checkTask } from '../../src/testing/index.js';
import { Cloud, Thing } from '../support/cloud.js';
import { define } from '../support/define.js';
import { failure } from '../support/expect.js';

/** A sound task type, but for the hooks that `break` replaces. Its objects are in a list. */
function queues(breakIt = (_sound, _objects: any[]): object => ({})) {
  const objects: any[] = [];
  let last = 0;
  const sound = {
    async find(this: any) {
      return objects.filter((one) => (this.url ? one.url === this.url : one.tag === this.name));
    },
    async apply(this: any, _, { actual, merged }) {
      if (actual)
        return void Object.assign(
          objects.find(({ url }) => url === actual.url),
          merged,
        );
      objects.push({ ...merged, tag: this.name, url: `q-${++last}` });
      return { url: `q-${last}` };
    },
    async delete(_, actual) {
      const index = objects.findIndex(({ url }) => url === actual.url);
      if (index >= 0) objects.splice(index, 1);
    },
  };
  const fields = {
    fifo: field(t.boolean, { immutable: true }),
    retention: t.duration,
    url: field(t.string, { id: true }),
  };
  const Queue = define(fields, { ...sound, ...breakIt(sound, objects) });
  const drift = () => (objects[0].retention = '9h');
  return {
    Queue,
    objects,
    one: {
      name: 'q',
      props: { fifo: false, retention: '1h' },
      changes: { fifo: true, retention: '2h' },
      drift,
    },
  };
}

describe('checkTask', () => {
  it('passes a sound task, and leaves nothing', async () => {
    const { Queue, objects, one } = queues();
    await checkTask(Queue, one);
    expect(objects).to.deep.equal([]);
  });

  it('creates and deletes what the cases refer to', async () => {
    const cloud = new Cloud();
    const [a, b] = [Thing.of('a', { peer: Thing.of('deep') }), Thing.of('b')];
    const props = {
      value: '1',
      zone: 'z1',
      tags: { k: '1' },
      password: 'first',
      peer: a,
      parent: a,
    };
    const changes = {
      value: '2',
      zone: 'z2',
      tags: { l: '1' },
      password: 'second',
      peer: b,
      parent: b,
    };
    await checkTask(Thing, { name: 'x', props, changes }, { connections: [cloud] });
    expect([cloud.names, cloud.log.includes('create deep')]).to.deep.equal([[], true]);
  });

  const broken: [string, (sound, objects: any[]) => object, string][] = [
    [
      'writes while planning',
      (sound, objects) => ({
        async checkChanges(this: any) {
          if (objects[0]) objects[0].retention = this.retention;
        },
      }),
      'planning changes something',
    ],
    [
      'creates without a field',
      (sound) => ({
        apply(ctx, changes) {
          return sound.apply.call(this, ctx, { ...changes, merged: {} });
        },
      }),
      'fails "creation converges": NOT_CONVERGED',
    ],
    [
      'writes on every run',
      () => ({
        checkChanges: async (ctx, changes) =>
          ctx.phase === 'plan' && changes.add({ path: 'retention', reason: 'always' }),
      }),
      'a second run writes nothing',
    ],
    [
      'only ever creates',
      (sound) => ({
        async apply(ctx, changes) {
          if (!changes.actual) return sound.apply.call(this, ctx, changes);
        },
      }),
      'apply did not move retention',
    ],
    [
      'copies a field from expected to actual',
      (sound) => ({
        async find(this: any) {
          return (await sound.find.call(this)).map((one) => ({
            ...one,
            retention: this.retention,
          }));
        },
      }),
      'fails "drift is repaired": the plan does not see it',
    ],
    [
      'passes over an immutable field',
      () => ({
        checkChanges: async (_, changes) => changes.actual && changes.drop('fifo'),
      }),
      'fails "a change to fifo is refused"',
    ],
    [
      'is found only by the ID in the answer',
      (_, objects) => ({
        async find(this: any) {
          return objects.filter(({ url }) => url === this.url);
        },
      }),
      'fails "it is found without the inventory"',
    ],
    [
      'throws when there is nothing to delete',
      (sound, objects) => ({
        async delete(ctx, actual) {
          if (objects.length === 0) throw new Error('no such queue');
          await sound.delete(ctx, actual);
        },
      }),
      'fails "deleting twice is harmless"',
    ],
    [
      'needs more than its identity to delete',
      (sound) => ({
        async delete(this: any, ctx, actual) {
          if (this.retention.length > 0) await sound.delete(ctx, actual);
        },
      }),
      'fails "it can be pruned by its identity and ID alone"',
    ],
    [
      'marks its object only after the answer',
      (sound, objects) => ({
        async apply(this: any, ctx, changes) {
          const answer = await sound.apply.call(this, ctx, changes);
          if (answer) objects.at(-1).tag = undefined;
          return answer;
        },
        async isReady(this: any, _, actual) {
          objects.find(({ url }) => url === actual.url).tag = this.name;
          return true;
        },
      }),
      'fails "a rerun after a lost result makes no duplicate"',
    ],
  ];
  for (const [name, breakIt, words] of broken) {
    it(`fails a task that ${name}, and cleans up`, async () => {
      const { Queue, objects, one } = queues(breakIt);
      await failure(checkTask(Queue, one), 'CHECK_FAILED', words);
      expect(objects).to.deep.equal([]);
    });
  }

  it('fails a find that throws while its parent does not exist yet', async () => {
    const Parent = define({}, { delete: async () => void Parent.world.clear() });
    const childOf = (whileMissing: () => undefined) => {
      const Child = define(
        {
          parent: field(
            t.ref(() => Parent),
            { identity: true },
          ),
        },
        {
          async find(this: any) {
            return Parent.world.has(this.parent.name) ? Child.world.get(this.name) : whileMissing();
          },
          delete: async () => void Child.world.clear(),
        },
      );
      return Child;
    };
    const one = { name: 'c', props: { parent: Parent.of('p') } };
    await checkTask<any>(
      childOf(() => undefined),
      one,
    );
    const throws = () => expect.fail('no such database');
    await failure(
      checkTask<any>(childOf(throws), one),
      'CHECK_FAILED',
      /"it can be planned before what it needs exists".*no such database/,
    );
    expect(Parent.world.size).to.equal(0);
  });

  it('fails a property that lacks @field, but no constant or working state', async () => {
    class Port {
      @field(t.integer) number?: number;
      protocol?: string;
    }
    const Forgetful = define(
      { ports: t.list(t.object(() => Port)) },
      {
        async find(this: any) {
          this.cache = 'read';
          return Forgetful.world.has(this.name) ? { retention: 7 } : undefined;
        },
        delete: async () => void Forgetful.world.clear(),
      },
      { size: undefined, retention: 7, cache: undefined, endpoint: '/queues' },
    );
    const error = await failure(
      checkTask<any>(Forgetful, { name: 'x' }, { uncovered: ['ports'] }),
      'CHECK_FAILED',
    );
    const unmarked = ['size', 'retention', 'ports[*].protocol'];
    expect(error.message.match(/^\S+(?= has no @field)/gm)).to.eql(unmarked);
    await checkTask<any>(Forgetful, { name: 'x' }, { uncovered: ['ports', ...unmarked] });
  });

  it('fails a type that does not fit what find or apply returns, and shows no value', async () => {
    const output = { output: true };
    const fields = {
      bytes: field(t.integer, output),
      created: field(t.string, output),
      members: field(t.map(t.object({ roles: t.list(t.string) })), output),
      token: field(t.string, { once: true }),
      fine: field(t.list(t.duration), output),
    };
    const found = { bytes: '8192', created: new Date(), members: { hush: { roles: '{a,b}' } } };
    const Loose = define(fields, {
      async apply(this: any) {
        Loose.world.set(this.name, { ...found, fine: ['1h'] });
        return { token: 12345 };
      },
    });
    const { message } = await failure(checkTask(Loose, { name: 'x' }), 'CHECK_FAILED');
    expect(message.match(/^.* returned/gm)).to.have.members([
      'bytes is declared as t.integer, which does not fit the string that find returned',
      'created is declared as t.string, which does not fit the Date that find returned',
      'members[*].roles is declared as t.list, which does not fit the string that find returned',
      'token is declared as t.string, which does not fit the number that apply returned',
    ]);
    expect(message).not.to.match(/8192|hush|12345/);
  });

  it('lets drift leave a value that the type refuses', async () => {
    const { Queue, objects, one } = queues();
    await checkTask(Queue, { ...one, drift: () => (objects[0].retention = 'for ever') });
  });

  it('names the fields that no case covers', async () => {
    const { Queue, one } = queues();
    await failure(
      checkTask(Queue, { ...one, changes: {} }),
      'CHECK_FAILED',
      'No case covers fifo, retention',
    );
    await checkTask<any>(Queue, { ...one, changes: {} }, { uncovered: ['fifo', 'retention'] });
  });

  it('leaves alone an object that was there before', async () => {
    const { Queue, objects, one } = queues();
    objects.push({ tag: 'q', url: 'theirs', fifo: false });
    await failure(checkTask(Queue, one), 'CHECK_FAILED', 'exists already');
    expect(objects).to.deep.equal([{ tag: 'q', url: 'theirs', fifo: false }]);
  });

  it('never changes something that it needs and did not create', async () => {
    const { Queue, objects, one } = queues();
    objects.push({ tag: 'other', url: 'theirs', retention: '5h' });
    await failure(
      checkTask(Queue, { ...one, needs: [Queue.of('other', { retention: '1h' })] }),
      'CHECK_FAILED',
      'changed for good',
    );
    expect(objects).to.deep.equal([{ tag: 'other', url: 'theirs', retention: '5h' }]);
  });

  it('says so if it cannot clean up', async () => {
    const { Queue, one } = queues(() => ({ delete: async () => {} }));
    await failure(checkTask(Queue, one), 'CHECK_FAILED', 'objects may be left');
  });
});

describe('assertPlan', () => {
  it('wants exactly the steps given, and shows the plan otherwise', async () => {
    const preview = await plan(
      new Cloud().stack((s) => s.add(Thing, 'a', { value: 'v', zone: 'z' })),
    );
    assertPlan(preview, { 'test.Thing/a': 'create' });
    assertPlan(preview, { 'test.Thing/a': ['create', 'zone', 'value'] });
    await failure(
      () => assertPlan(preview, {}),
      'CHECK_FAILED',
      'expected no step, but the plan has create value, zone',
      '1 to create',
    );
    await failure(
      () => assertPlan(preview, { 'test.Thing/a': ['create', 'zone'] }),
      'CHECK_FAILED',
      'expected create zone',
    );
    await failure(
      () => assertPlan(preview, { 'test.Thing/a': 'create', b: 'delete' }),
      'CHECK_FAILED',
      'b: expected delete',
    );
  });
});
