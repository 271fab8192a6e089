import { expect } from 'chai';
import { apply, destroy, field, plan, Stack, t, TrueupError } from '../../../src/index.js';
import { Cloud, located, named, thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { failure } from '../../support/expect.js';

describe('the plan of a destroy', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const readOnly = { lifecycle: 'ExistsAndValidates' };

  it('fails if a task cannot be read, before any other is deleted', async () => {
    await apply(cloud.stack(thing('a')));
    cloud.failOn('find b', 'Broken');
    await failure(destroy(cloud.stack(thing('a'), thing('b'))), 'TASK_FAILED');
    expect(cloud.names).to.eql(['a']);
  });

  it('is not shown if an undeclared object cannot be read', async () => {
    await apply(cloud.stack(named('a')));
    cloud.failOn('find a', 'Broken');
    const events: string[] = [];
    await failure(
      destroy(cloud.stack(), { onEvent: ({ type }) => events.push(type) }),
      'TASK_FAILED',
    );
    expect(events).to.include('failed').and.not.include('plan');
  });

  it('takes an object for gone if something else is in its place', async () => {
    await apply(cloud.stack(named('a')));
    cloud.failOn('find a', new TrueupError('OCCUPIED', 'It is a folder.'));
    expect((await destroy(cloud.stack(named('a')))).steps).to.eql([]);
  });

  it('goes by the declared protect and adopt, although they were never applied', async () => {
    cloud.plant({ label: 'found' });
    await apply(cloud.stack(named('a'), named('b', {}, { protect: true }), named('found')));
    const lifted = named('b', {}, { protect: false });
    await failure(
      destroy(cloud.stack(named('a', {}, { protect: true }), lifted)),
      'PROTECTED',
      'test.Named/a',
    );
    await destroy(cloud.stack(lifted, named('found', {}, { adopt: true })));
    expect(cloud.names).to.eql([]);
  });

  it('does not adopt what is missing from the inventory, or recover what a task only reads', async () => {
    await apply(cloud.stack(thing('a'), named('b')));
    cloud.store.text = undefined;
    await destroy(cloud.stack(thing('a', {}, readOnly), named('b', {}, { adopt: true })));
    expect([cloud.names, cloud.store.text]).to.eql([['a', 'b'], undefined]);
  });

  it('records what it recovers by its marker, so that a later run can finish', async () => {
    const stack = cloud.stack(thing('b', { parent: thing('a') }));
    await apply(stack);
    cloud.store.text = undefined;
    cloud.failOn('delete b', 'Broken', 1);
    await failure(destroy(stack), 'TASK_FAILED');
    await destroy(cloud.stack());
    expect(cloud.names).to.eql([]);
  });

  it('lists an object once, if its creation was announced and a task names it by ID', async () => {
    await cloud.applyAndDieAfter('create a', cloud.stack(thing('a')));
    const stack = cloud.stack(thing('b', { id: cloud.named('a').id }));
    const { steps } = await plan(stack, { destroy: true });
    expect(steps.map(({ action, task }) => `${action} ${task}`)).to.eql(['delete test.Thing/b']);
  });

  it('keeps what a task that only reads needs, or was recorded as depending on', async () => {
    await apply(cloud.stack(located('needed'), located('user', {}, { after: located('a') })));
    cloud.findNeeds = () => ['/needed'];
    const preview = await plan(cloud.stack(located('user', {}, readOnly)), { destroy: true });
    expect([preview.steps, preview.undeclared.length]).to.eql([[], 2]);
  });

  it('spares an object that a task names which only reads, or may not read', async () => {
    for (const lifecycle of ['ExistsAndValidates', 'WarnIfInsufficientAccess']) {
      cloud = new Cloud();
      await apply(cloud.stack(named('a')));
      if (lifecycle !== 'ExistsAndValidates') cloud.failOn('find a', 'Forbidden', 1);
      await destroy(cloud.stack(named('reader', { label: 'a' }, { lifecycle })));
      expect(cloud.names).to.eql(['a']);
    }
  });

  it('keeps the entry of a task to which access is denied, and deletes the rest', async () => {
    const stack = cloud.stack(
      named('a', {}, { lifecycle: 'WarnIfInsufficientAccess' }),
      named('b'),
    );
    await apply(stack);
    cloud.failOn('find a', 'Forbidden');
    await destroy(stack);
    expect(cloud.names).to.eql(['a']);
    cloud.before = () => {};
    await destroy(stack);
    expect(cloud.names).to.eql([]);
  });

  it('deletes with the declared settings, through the declared connection', async () => {
    const forced: unknown[] = [];
    const Bucket = define(
      { force: field(t.boolean, { setting: true }) },
      {
        async delete(this: any) {
          forced.push(this.force);
          Bucket.world.clear();
        },
      },
    );
    const via = (name) => {
      const connection = Object.assign(new Cloud({ name }), { objects: cloud.objects });
      const stack = new Stack('test', { connections: [connection], inventory: cloud.store });
      named('a', {}, { connection })(stack);
      stack.add(Bucket.of('b', { force: true }));
      return stack;
    };
    await apply(via('east'));
    await destroy(via('primary'));
    expect([cloud.names, forced]).to.eql([[], [true]]);
  });
});
