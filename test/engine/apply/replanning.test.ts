import { expect } from 'chai';
import { apply, t } from '../../../src/index.js';
import { Cloud, declarations, named, thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { actions, failure } from '../../support/expect.js';

describe('a task that is read again during an apply', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  /** A type whose `find` goes by one shared listing of its objects. */
  const listed = (hooks = {}) => {
    const Listed = define(
      { value: t.string },
      {
        async find(this: any, ctx) {
          return (await ctx.share('all', async () => new Map(Listed.world))).get(this.name);
        },
        ...hooks,
      },
    );
    return Listed;
  };

  it('is not given a shared read from before the write of a dependency', async () => {
    const Listed = listed();
    cloud.after = () => Listed.world.set('b', { value: 'v' });
    await apply(cloud.stack(declarations(Listed)('b', { value: 'v' }, { after: thing('a') })));
    expect(Listed.writes).to.equal(0);
  });

  it('is not given a shared read from before a write of the same hook', async () => {
    let seen;
    const Listed = listed({
      async apply(this: any, ctx) {
        await cloud.write(ctx, 'create', 'a', () => Listed.world.set('a', {}));
        seen = await this.find(ctx);
      },
    });
    await apply(stackOf(Listed.of('a')));
    expect(seen).to.eql({});
  });

  it('is not given the same shared read after a pause', async () => {
    const Listed = listed({
      isReady: async (_, { value }) =>
        value === 'up' || (Listed.world.set('a', { value: 'up' }), false),
    });
    Listed.world.set('a', {});
    const stack = stackOf();
    stack.add(Listed.of('a'), { timeout: '3s' });
    expect((await apply(stack)).summary.unchanged).to.equal(1);
  });

  it('sees a change by a dependency that was written although the plan had no step for it', async () => {
    const chain = (value) =>
      cloud.stack(
        named(
          'c',
          { value: 'c' },
          { after: named('b', { value: 'b' }, { after: named('a', { value }) }) },
        ),
      );
    await apply(chain('1'));
    cloud.after = (_, name) => name === 'a' && (cloud.named('c').value = 'clobbered');
    await apply(chain('2'));
    expect(cloud.named('c').value).to.equal('c');
  });

  it('is validated only then, if a dependency may create it or give it a value', async () => {
    cloud.after = () => cloud.plant({ label: 'made', value: 'arn:id-1' });
    const reader = named(
      'made',
      { value: (s) => thing('a')(s).arn },
      { lifecycle: 'ExistsAndValidates' },
    );
    expect(actions(await apply(cloud.stack(reader)))).to.eql(['create test.Thing/a']);
    cloud.after = () => {};
    const updating = named(
      'made',
      { value: (s) => thing('a', { value: '2' })(s).arn },
      { lifecycle: 'ExistsAndValidates' },
    );
    expect(actions(await apply(cloud.stack(updating)))).to.eql(['update test.Thing/a']);
  });

  describe('after a try that failed', () => {
    const applyWith = async (meanwhile: () => unknown) => {
      await apply(cloud.stack(thing('a', { value: '1', zone: 'z1' })));
      cloud.takeLog();
      cloud.failOn('update a', 'Throttled', 1);
      return apply(cloud.stack(thing('a', { value: '2', zone: 'z1' })), {
        onEvent: ({ type }) => type === 'retry' && meanwhile(),
      });
    };

    it('is not created if it has disappeared', async () => {
      await failure(
        applyWith(() => cloud.objects.clear()),
        'NOT_FOUND',
        'disappeared',
      );
      expect(cloud.log).to.eql([]);
    });

    it('is not written if an immutable field has come to differ', async () => {
      await failure(
        applyWith(() => (cloud.named('a').zone = 'z2')),
        'TASK_FAILED',
        'Throttled',
      );
      expect(cloud.log).to.eql([]);
    });
  });

  it('finishes a replacement whose old object went early, although a read still shows that', async () => {
    const at = (zone) =>
      cloud.stack(
        named(
          'child',
          { parent: thing('a', { zone }, { replace: 'deleteFirst' }) },
          { replace: 'deleteFirst' },
        ),
      );
    await apply(at('z1'));
    cloud.takeLog();
    const old = cloud.named('child');
    cloud.visible = () => [
      ...cloud.objects.values(),
      ...(cloud.log.at(-1) === 'create a' ? [old] : []),
    ];
    expect((await apply(at('z2'))).summary.replace).to.equal(2);
    expect(cloud.log).to.eql(['delete child', 'delete a', 'create a', 'create child']);
  });

  it('is not taken for the object that it has just deleted', async () => {
    const at = (zone) => cloud.stack(thing('a', { zone }, { replace: 'deleteFirst' }));
    await apply(at('z1'));
    const old = cloud.named('a');
    cloud.failOn('create a', 'Throttled', 1);
    await apply(at('z2'), { onEvent: ({ type }) => type === 'retry' && cloud.showStale([old]) });
    expect(cloud.named('a').zone).to.equal('z2');
  });
});
