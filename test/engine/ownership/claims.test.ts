import { expect } from 'chai';
import { apply, destroy, field, plan, Stack, t, task } from '../../../src/index.js';
import { Cloud, declarations, located, named, Thing, thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { actions } from '../../support/expect.js';

describe('an entry that its task claims', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const prune = { prune: true };
  const kept = ({ undeclared }) => undeclared.map((one) => one.task);
  const leftByDestroy = async () => (await destroy(cloud.stack()), cloud.names);

  it('is claimed by an ignored task, so that it is not listed as undeclared', async () => {
    await apply(cloud.stack(named('a')));
    expect(kept(await plan(cloud.stack(named('a', {}, { lifecycle: 'Ignore' })), prune))).to.eql(
      [],
    );
  });

  it('is not taken from it by an ignored task that has its former key', async () => {
    await apply(cloud.stack(named('a')));
    const renamed = named('b', { label: 'a' });
    await destroy(cloud.stack(named('a', { label: 'x' }, { lifecycle: 'Ignore', after: renamed })));
    expect(cloud.names).to.eql([]);
  });

  it('is not claimed by a task whose name is not known yet', async () => {
    await apply(cloud.stack(named('a')));
    const late = named('a', { label: (s) => thing('source')(s).arn });
    expect(actions(await plan(cloud.stack(late), prune))).to.include('delete test.Named/a');
  });

  it('is not followed by its ID once the task names another object', async () => {
    @task('test.Zoned')
    class Zoned extends Thing {
      @field(t.string, { identity: true }) region?: string;
      override async find(ctx) {
        return (await super.find(ctx)).filter(({ region }) => this.id || region === this.region);
      }
    }
    const at = (region) => cloud.stack(declarations(Zoned)('a', { region }));
    await apply(at('east'));
    expect(actions(await plan(at('west')))).to.eql(['create test.Zoned/a']);
  });

  it('does not give the ID of an object that is gone to its successor', async () => {
    const ids: unknown[] = [];
    const Queue = define(
      { id: field(t.string, { id: true }) },
      {
        async apply(this: any) {
          ids.push(this.id);
          Queue.world.set('q', { id: `id-${ids.length}` });
        },
      },
    );
    const stack = stackOf(Queue.of('q'));
    await apply(stack);
    Queue.world.clear();
    await apply(stack);
    expect(ids).to.eql([undefined, undefined]);
  });

  it('is found by name if it was recorded before its type had addresses', async () => {
    await apply(cloud.stack(named('a')));
    cloud.store.text = cloud.store.text!.replaceAll('test.Named', 'test.Located');
    await destroy(cloud.stack(located('a')));
    expect(cloud.names).to.eql([]);
  });

  it('is not shared by two tasks that use no connection but name different ones', async () => {
    const [Plain, west] = [define(), new Cloud({ name: 'west' })];
    const on = (options) => {
      const stack = new Stack('test', { connections: [cloud, west], inventory: cloud.store });
      stack.add(Plain.of('a'), options);
      return stack;
    };
    await apply(on({}));
    expect(kept(await plan(on({ connection: west })))).to.have.length(1);
  });

  it('gets the ID of an object whose creation was announced, without a marker', async () => {
    await cloud.applyAndDieAfter('create a', cloud.stack(thing('a')));
    expect(kept(await plan(cloud.stack(thing('a'))))).to.eql([]);
    await apply(cloud.stack(thing('a')));
    expect(await leftByDestroy()).to.eql([]);
  });

  it('is left as it is by a run that forgets the objects of another target', async () => {
    await apply(cloud.stack(named('a')));
    cloud.account = 'staging';
    cloud.failOn('find a', 'Broken');
    expect(kept(await plan(cloud.stack(named('b')), { ...prune, acceptTarget: ['cloud'] }))).to.eql(
      [],
    );
  });
});
