import { expect } from 'chai';
import { apply, destroy, field, loadPlan, plan, secret, Stack, t } from '../../../src/index.js';
import { Cloud, declarations, named, thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { actions, failure } from '../../support/expect.js';

describe('what a reviewed plan allows', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  /** Applies the plan that was saved from one stack to another. */
  const applySaved = async (reviewed: Stack, now: Stack) =>
    apply(loadPlan(now, (await plan(reviewed)).serialize()));
  const replacing = (replace, props = {}) =>
    cloud.stack(thing('a', { zone: 'z2', ...props }, { replace }));

  describe('of a replacement', () => {
    beforeEach(() => apply(cloud.stack(thing('a', { zone: 'z1', value: '1' }))));

    it('does not depend on the wording of its reasons', async () => {
      const stack = replacing('createFirst', { value: '2' });
      const saved = JSON.parse((await plan(stack)).serialize(), (key, value) =>
        key === 'reason' ? 'other words' : value,
      );
      expect(saved.steps[0].reason).to.equal('other words');
      expect(actions(await apply(loadPlan(stack, JSON.stringify(saved))))).to.eql([
        'replace test.Thing/a',
      ]);
    });

    it('is not the other order', async () => {
      await failure(applySaved(replacing('createFirst'), replacing('deleteFirst')), 'PLAN_STALE');
      await failure(applySaved(replacing('deleteFirst'), replacing('createFirst')), 'PLAN_STALE');
      expect(cloud.log).to.eql(['create a']);
    });

    it('may turn out to be an update', async () => {
      const preview = await plan(replacing('createFirst', { value: '2' }));
      cloud.named('a').zone = 'z2';
      expect(actions(await apply(preview))).to.eql(['update test.Thing/a']);
    });
  });

  it('is never to delete another object than the one that it showed', async () => {
    const others = [
      thing('a', {}, { absent: true }),
      thing('a', { zone: 'z2' }, { replace: 'deleteFirst' }),
      thing('other'),
    ];
    for (const declaration of others) {
      cloud = new Cloud();
      const at = (zone) => cloud.stack(thing('a', { zone }, { replace: 'deleteFirst' }));
      await apply(at('z1'));
      const preview = await plan(cloud.stack(declaration), { prune: true });
      await destroy(at('z1'));
      await apply(at('z1'));
      await failure(apply(preview), 'PLAN_STALE', 'id-2');
    }
  });

  it('is not to replace what it updates, even for the same change', async () => {
    let demands = false;
    const Disk = define(
      { size: t.integer },
      {
        checkChanges: async (_, changes) => demands && changes.demandReplacement('size'),
        delete: async () => void Disk.world.clear(),
      },
    );
    const at = (size) => cloud.stack(declarations(Disk)('d', { size }, { replace: 'deleteFirst' }));
    await apply(at(1));
    const preview = await plan(at(2));
    demands = true;
    await failure(apply(preview), 'PLAN_STALE', 'would now replace');
  });

  describe('of an update', () => {
    const service = (config, value, zone = 'z1') =>
      cloud.stack(
        thing(
          'service',
          { value, zone },
          { refreshOn: thing('config', { value: config }), replace: 'deleteFirst' },
        ),
      );
    beforeEach(() => apply(service('1', '1')));

    it('may turn out to be its refresh alone', async () => {
      const preview = await plan(service('2', '2'));
      cloud.named('service').value = '2';
      expect(actions(await apply(preview))).to.include('refresh test.Thing/service');
    });

    it('is not a refresh as well', async () => {
      const preview = await plan(service('1', '2'));
      cloud.named('config').value = 'edited';
      await apply(service('1', '2'), { target: 'config' });
      await failure(apply(preview), 'PLAN_STALE', 'refreshed too');
    });

    it('is a refresh as well, if it was reviewed as a replacement', async () => {
      const preview = await plan(service('2', '2', 'z2'));
      cloud.named('service').zone = 'z2';
      await apply(preview);
      expect(cloud.log.slice(-2)).to.eql(['update service', 'refresh service']);
    });
  });

  describe('of values', () => {
    const Doc = define({
      doc: field(),
      value: t.string,
      force: field(t.boolean, { setting: true }),
    });
    const doc = (props) => cloud.stack(declarations(Doc)('d', props));
    const unknown = (s) => thing('source')(s).arn;
    const edits: [string, unknown, unknown][] = [
      ['a part has changed', { a: 1 }, { a: 2 }],
      ['a part was added', { a: 1 }, { a: 1, b: 1 }],
      ['a list became an object', [1], { 0: 1 }],
      ['it became a secret', 'plain', secret('hidden')],
    ];
    for (const [what, before, after] of edits) {
      it(`is not to overwrite one of which ${what}`, async () => {
        Doc.world.set('d', { doc: before });
        const preview = await plan(doc({ doc: 'new' }));
        Doc.world.set('d', { doc: after });
        await failure(apply(preview), 'PLAN_STALE');
      });
    }
    it('is not to overwrite another one than it saw, although the new one was unknown', async () => {
      for (const edit of [{ value: 'edited' }, { doc: 'edited' }]) {
        Doc.world.set('d', { value: 'old', doc: 'same' });
        const preview = await plan(doc({ value: unknown, doc: 'same' }));
        Object.assign(Doc.world.get('d'), edit);
        await failure(apply(preview), 'PLAN_STALE', 'edited');
      }
    });

    it('is not a setting that was added', async () => {
      Doc.world.clear();
      await failure(applySaved(doc({}), doc({ force: true })), 'PLAN_STALE', 'force');
    });
  });

  it('is both steps of a key whose old object goes while a new one is made', async () => {
    await apply(cloud.stack(named('a', { label: 'old' })));
    await apply(await plan(cloud.stack(named('a', { label: 'new' })), { prune: true }));
    expect(cloud.names).to.eql(['new']);
  });

  describe('in mid-run', () => {
    const pair = (first, second, options = {}) =>
      cloud.stack(
        named('b', second, { after: named('a', first, { replace: 'deleteFirst' }), ...options }),
      );
    const afterWriteToA = (effect) => (cloud.after = (_, name) => name === 'a' && effect());
    const removeB = () => cloud.objects.delete(cloud.named('b')?.id);

    it('is to update what it creates, if a dependency has made it', async () => {
      const Shipped = define({ value: t.string });
      afterWriteToA(() => Shipped.world.set('b', { value: 'shipped' }));
      await apply(
        await plan(
          cloud.stack(declarations(Shipped)('b', { value: 'ours' }, { after: named('a') })),
        ),
      );
      expect(Shipped.world.get('b')).to.eql({ value: 'ours' });
    });

    it('is to create again what went with a dependency that was made anew, and only then', async () => {
      await apply(pair({ zone: 'z1' }, {}));
      afterWriteToA(removeB);
      await apply(await plan(pair({ zone: 'z2' }, {})));
      expect(cloud.names).to.eql(['a', 'b']);
      await failure(apply(await plan(pair({ value: '1' }, {}))), 'PLAN_STALE', 'would now create');
    });

    it('is not to update what a dependency that was made anew has changed', async () => {
      await apply(pair({ zone: 'z1' }, { value: '1' }));
      afterWriteToA(() => (cloud.named('b').value = 'clobbered'));
      await failure(apply(await plan(pair({ zone: 'z2' }, { value: '1' }))), 'PLAN_STALE');
    });

    it('is no replacement that was not planned, even in a run that nobody reviewed', async () => {
      const at = (value) => pair({ value }, { zone: 'z1' }, { replace: 'deleteFirst' });
      await apply(at('1'));
      afterWriteToA(() => (cloud.named('b').zone = 'moved'));
      await failure(apply(at('2')), 'PLAN_STALE', 'would now replace');
    });
  });

  it('is limited by the maxDeletes that it was made with, which counts replacements', async () => {
    await apply(cloud.stack(thing('a', { zone: 'z1' })));
    await failure(plan(replacing('deleteFirst'), { maxDeletes: 0 }), 'TOO_MANY_DELETES');
    expect(
      (await apply(await plan(replacing('deleteFirst'), { maxDeletes: 1 }))).summary.replace,
    ).to.equal(1);
  });

  it('serializes the same after the apply that gave it in an event', async () => {
    const stack = (zone, value, ...more) =>
      cloud.stack(
        thing('user', {
          value,
          peer: thing('net', { zone, tags: { value } }, { replace: 'deleteFirst' }),
        }),
        thing(
          'service',
          {},
          { refreshOn: thing('config', { value, password: `password-${value}` }) },
        ),
        ...more,
      );
    const serialized = async (when: 'before' | 'after') => {
      cloud = new Cloud();
      await apply(stack('z1', '1', named('gone')));
      let preview, early;
      const onEvent = (event) => {
        if (event.type !== 'plan') return;
        preview = event.plan;
        if (when === 'before') early = preview.serialize();
      };
      await apply(stack('z2', '2', named('new', { value: 'v' })), { prune: true, onEvent });
      return [early, preview.serialize()];
    };
    const [before, again] = await serialized('before');
    // A plan works out parts of its text on first use, so a second one is first asked after its apply.
    const [, after] = await serialized('after');
    expect(JSON.parse(before).summary).to.include({
      create: 1,
      update: 2,
      replace: 1,
      delete: 1,
      refresh: 1,
    });
    expect([again, after]).to.eql([before, before]);
  });

  it('has the options that it was made with when it is applied', async () => {
    const lines: string[] = [];
    const logger = { debug() {}, warn() {}, error() {}, info: (line) => lines.push(line) };
    await apply(await plan(cloud.stack(thing('a')), { logger }));
    expect(lines.at(-1)).to.include('test.Thing/a created');
  });
});
