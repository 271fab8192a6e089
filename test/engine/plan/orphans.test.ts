import { expect } from 'chai';
import { apply, field, output, plan, Stack, t, task, TrueupError } from '../../../src/index.js';
import { Cloud, declarations, located, named, Thing, thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { failure, messages } from '../../support/expect.js';

describe('an object that is no longer declared', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const prune = { prune: true };
  /** Nothing is pruned from an empty stack. */
  const other = thing('other');
  const kept = ({ undeclared }) => undeclared.map((one) => one.task);
  const refusal = (why = 'It is not empty.') => new TrueupError('DELETE_REFUSED', why);
  const SECRET = 'correct-horse-battery';

  describe('that the stack did not create', () => {
    beforeEach(() => cloud.plant({ label: 'a' }));

    it('stays in the inventory until a prune, which releases it without reading it', async () => {
      await apply(cloud.stack(named('a')));
      const { undeclared } = await apply(cloud.stack(other));
      expect(undeclared[0].reason).to.include('never deleted');
      cloud.failOn('find a', 'Broken');
      await apply(cloud.stack(other), prune);
      expect(kept(await plan(cloud.stack(other)))).to.eql([]);
    });

    it('keeps its protection through a prune, for as long as it exists', async () => {
      await apply(cloud.stack(named('a', {}, { protect: true })));
      expect(kept(await apply(cloud.stack(other), prune))).to.eql(['test.Named/a']);
      await failure(apply(cloud.stack(named('a', {}, { absent: true }))), 'PROTECTED');
      cloud.objects.clear();
      expect(kept(await apply(cloud.stack(other), prune))).to.eql([]);
    });
  });

  it('is only listed, if it is protected and there is no prune', async () => {
    await apply(cloud.stack(named('a', {}, { protect: true })));
    expect(kept(await apply(cloud.stack(other)))).to.eql(['test.Named/a']);
  });

  it('is forgotten once it is gone, so that a later one of its name is spared', async () => {
    for (const occupied of [false, true]) {
      cloud = new Cloud();
      await apply(cloud.stack(named('a')));
      if (occupied) cloud.failOn('find a', new TrueupError('OCCUPIED', 'It is a folder.'), 2);
      cloud.objects.clear();
      expect(kept(await apply(cloud.stack(other)))).to.eql([]);
      cloud.plant({ label: 'a' });
      await apply(cloud.stack(other), prune);
      expect(cloud.names).to.eql(['a', 'other']);
    }
  });

  it('is not taken for gone on a stale read', async () => {
    await apply(cloud.stack(named('a')));
    cloud.consistencyWindow = 60_000;
    cloud.showStale([]);
    expect(kept(await apply(cloud.stack()))).to.eql(['test.Named/a']);
  });

  it('fails a prune if it cannot be read, and is otherwise listed with the masked error', async () => {
    await apply(cloud.stack(named('a')));
    cloud.failOn('find a', new Error(`No ${SECRET}`));
    const stack = cloud.stack(thing('b', { password: SECRET }));
    await failure(plan(stack, prune), 'TASK_FAILED', 'test.Named/a');
    expect((await plan(stack)).undeclared[0].reason).to.include('No (secret)');
  });

  it('is not deleted if several objects match it', async () => {
    await apply(cloud.stack(named('a')));
    cloud.plant({ label: 'a' });
    await failure(apply(cloud.stack(other), prune), 'AMBIGUOUS');
  });

  it('is not mistaken for a namesake with another ID, although find ignores the ID', async () => {
    let live;
    const server = declarations(
      define(
        { id: field(t.string, { id: true }) },
        {
          find: async () => live,
          apply: async () => (live = { id: 'ours' }),
          delete: async () => void (live = undefined),
        },
      ),
    );
    await apply(cloud.stack(server('a')));
    live = { id: 'theirs' };
    const { summary, undeclared } = await apply(cloud.stack(other), prune);
    expect([live, summary.delete, undeclared]).to.eql([{ id: 'theirs' }, 0, []]);
  });

  it('is not looked for on another connection than its own', async () => {
    const east = new Cloud({ name: 'east' });
    const before = new Stack('test', { connections: [cloud, east], inventory: cloud.store });
    named('a', {}, { connection: east })(before);
    await apply(before);
    cloud.plant({ label: 'a' });
    await failure(apply(cloud.stack(other), prune), 'NO_CONNECTION', 'east');
  });

  it('is guarded against another target, although no declared task uses its connection', async () => {
    const local = declarations(define())('local');
    await apply(cloud.stack(named('a')));
    cloud.account = 'staging';
    await failure(plan(cloud.stack(local)), 'WRONG_TARGET');
    const moved = { ...prune, acceptTarget: ['cloud'] };
    expect((await plan(cloud.stack(local), moved)).summary.delete).to.equal(0);
    await apply(cloud.stack(local), moved);
    expect(cloud.names).to.eql(['a']);
  });

  it('is released if its name has come to lead to another address', async () => {
    await apply(cloud.stack(located('a')));
    cloud.locate = () => '/elsewhere';
    expect(messages(await apply(cloud.stack(other), prune))).to.include('another place');
    expect(cloud.names).to.eql(['a', 'other']);
  });

  it('is released if its type cannot delete', async () => {
    await apply(cloud.stack(declarations(define())('a')));
    expect(messages(await apply(cloud.stack(other), prune))).to.include('cannot delete');
  });

  it('is left alone by a run with a target, although a left-out task still declares it', async () => {
    const stack = cloud.stack(named('a'), other);
    await apply(stack);
    const { steps, undeclared } = await apply(stack, { ...prune, target: 'other' });
    expect([steps, undeclared]).to.eql([[], []]);
  });

  it('is told from the object that it was to replace, if a run died before it learned the ID', async () => {
    const at = (zone) => cloud.stack(thing('a', { zone }, { replace: 'createFirst' }));
    await apply(at('z1'));
    await cloud.applyAndDieAfter('create a', at('z2'));
    await apply(cloud.stack(other), prune);
    expect(cloud.names).to.eql(['other']);
  });

  describe('and that a task of another type may name', () => {
    @task('test.SubThing')
    class SubThing extends Thing {}
    const Unrelated = define({}, { find: async (ctx) => (ctx.use(Cloud), {}) });
    const Alias = define({}, { find: async () => ({}), locate: async () => '/a' });
    const alias = (options = {}) => declarations(Alias)('alias', {}, options);

    it('is released if their addresses are the same', async () => {
      await apply(cloud.stack(located('a')));
      expect(messages(await apply(cloud.stack(alias()), prune))).to.include(
        'names the same object',
      );
      expect(cloud.names).to.eql(['a']);
    });

    it('keeps its protection, unless that task lifts it', async () => {
      await apply(cloud.stack(located('a', {}, { protect: true })));
      expect(kept(await apply(cloud.stack(alias()), prune))).to.eql(['test.Located/a']);
      expect(kept(await apply(cloud.stack(alias({ protect: false })), prune))).to.eql([]);
    });

    it('is released if their IDs are the same, whichever type extends the other', async () => {
      const sub = declarations(SubThing);
      for (const [first, second] of [
        [thing, sub],
        [sub, thing],
      ]) {
        cloud = new Cloud();
        await apply(cloud.stack(first('a')));
        await apply(cloud.stack(second('b', { id: 'id-1' })), prune);
        expect(cloud.names).to.eql(['a']);
      }
    });

    it('is kept, and still owned, while that task is not read', async () => {
      await apply(cloud.stack(thing('a')));
      const ignored = declarations(SubThing)('a', {}, { lifecycle: 'Ignore' });
      expect(kept(await apply(cloud.stack(ignored), prune))).to.eql(['test.Thing/a']);
      await apply(cloud.stack(other), prune);
      expect(cloud.names).to.eql(['other']);
    });

    it('is deleted if they share only a name or an ID', async () => {
      const Numbered = define(
        { id: field(t.string, { id: true }) },
        { find: async (ctx) => (ctx.use(Cloud), { id: 'id-1' }) },
      );
      await apply(cloud.stack(thing('a')));
      await apply(cloud.stack(declarations(Unrelated)('a'), declarations(Numbered)('b')), prune);
      expect(cloud.names).to.eql([]);
    });
  });

  describe('and that something needs', () => {
    beforeEach(() => apply(cloud.stack(located('a'))));

    it('is kept for a task whose findNeeds names it, unless that task is absent', async () => {
      cloud.findNeeds = () => ['/a'];
      expect(kept(await apply(cloud.stack(located('user')), prune))).to.eql(['test.Located/a']);
      await apply(cloud.stack(located('user', {}, { absent: true })), prune);
      expect(cloud.names).to.eql([]);
    });

    it('is not pruned if findNeeds fails', async () => {
      cloud.findNeeds = () => expect.fail('broken');
      await failure(plan(cloud.stack(located('user')), prune), 'TASK_FAILED', 'broken');
    });

    it('is kept for a need that is known only after the writes', async () => {
      const User = define(
        { uses: t.string },
        {
          async findNeeds(this: any) {
            return [`${this.uses}`];
          },
        },
      );
      const uses = (s) => output(other(s), 'id').map(() => '/a');
      const result = await apply(cloud.stack(declarations(User)('user', { uses })), prune);
      expect(kept(result)).to.eql(['test.Located/a']);
    });

    it('is pruned without asking a task to which access is denied', async () => {
      cloud.failOn('find user', 'Forbidden');
      cloud.findNeeds = () => expect.fail('it was asked');
      await apply(
        cloud.stack(located('user', {}, { lifecycle: 'WarnIfInsufficientAccess' })),
        prune,
      );
      expect(cloud.names).to.eql([]);
    });

    it('lets checkDelete ask who has or needs an address', async () => {
      const answers = new Set();
      cloud.findNeeds = () => ['/needed'];
      cloud.checkDelete = (_name, _doomed, ctx) =>
        answers.add(['/user', '/needed', '/absent'].map((one) => ctx.neededBy(one)).join());
      const rest = [located('user'), located('absent', {}, { absent: true })];
      await plan(cloud.stack(...rest), prune);
      await apply(cloud.stack(...rest), prune);
      expect([...answers]).to.eql(['test.Located/user,test.Located/user,']);
    });
  });

  describe('among others', () => {
    const chain = located('c', {}, { after: located('b', {}, { after: located('a') }) });
    const all = ['test.Located/a', 'test.Located/b', 'test.Located/c'];
    beforeEach(() => apply(cloud.stack(chain)));

    it('is kept if its task refuses, with all that it depends on, and with the masked reason', async () => {
      cloud.checkDelete = (name) => name === 'c' && Promise.reject(refusal(`It holds ${SECRET}.`));
      const preview = await plan(cloud.stack(thing('x', { password: SECRET })), prune);
      expect([kept(preview), preview.undeclared[2].reason]).to.eql([all, 'it holds (secret)']);
    });

    it('is kept if its task refuses once it learns that another is kept', async () => {
      cloud.checkDelete = (name, doomed) =>
        (name === 'a' || !doomed.has('/a')) && Promise.reject(refusal());
      expect(kept(await plan(cloud.stack(other), prune))).to.eql(all);
    });

    it('is kept, with what it depends on, if its task refuses only at the last moment', async () => {
      const onEvent = ({ type }) => {
        if (type === 'start')
          cloud.checkDelete = (name) => name === 'b' && Promise.reject(refusal());
      };
      await apply(cloud.stack(chain, other));
      expect(kept(await apply(cloud.stack(other), { ...prune, onEvent }))).to.eql(all.slice(0, 2));
      expect(cloud.names).to.eql(['a', 'b', 'other']);
    });

    it('fails the plan if checkDelete fails in any other way', async () => {
      cloud.checkDelete = () => expect.fail('broken');
      await failure(plan(cloud.stack(other), prune), 'TASK_FAILED', 'broken');
    });

    it('is kept while a task that the run does not read was recorded as depending on it', async () => {
      cloud.failOn('find c', 'Forbidden');
      const denied = located('c', {}, { lifecycle: 'WarnIfInsufficientAccess' });
      expect(kept(await plan(cloud.stack(denied), prune))).to.eql(all.slice(0, 2));
      cloud.before = () => {};
      expect(kept(await plan(cloud.stack(located('c')), prune))).to.eql([]);
    });
  });
});
