import { expect } from 'chai';
import { apply, isKnown, loadPlan, output, plan, policy, t } from '../../../src/index.js';
import { Cloud, declarations, named, Named, thing, Thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure, messages, statuses } from '../../support/expect.js';

const noBad = policy('no-bad', (review) => {
  for (const one of review.all(Thing)) if (one.value === 'bad') review.deny(one, 'it is bad');
});

const noUpdates = policy('frozen', (review) => {
  for (const step of review.steps) if (step.action === 'update') review.deny(step, 'frozen');
});

/** Does not test with `isKnown`. */
const careless = policy('careless', (review) => {
  for (const one of review.all(Thing)) if (one.value?.includes('bad')) review.deny(one, 'is bad');
});

describe('policies: judging again', () => {
  let cloud: Cloud;
  let source: ReturnType<typeof thing>;
  beforeEach(() => ([cloud, source] = [new Cloud(), thing('source')]));
  /** A value that is known once `source` is written. */
  const later = (value: string) => (stack) => source(stack).arn.map(() => value);

  it('denies a task before its write, and lets the others go on', async () => {
    const a = thing('a', { value: later('bad') });
    const stack = cloud.stack(
      thing('next', {}, { after: a }),
      thing('c', { value: (s) => thing('b', { value: later('ok') })(s).arn }),
    );
    const error = await failure(apply(stack, { policies: [noBad] }), 'POLICY_DENIED', 'no-bad');
    expect([error.task, error.site.line > 0]).to.eql(['test.Thing/a', true]);
    expect(statuses(error.result)).to.include('failed test.Thing/a');
    expect(cloud.names).to.eql(['b', 'c', 'source']);
  });

  it('does not judge again what the plan knew', async () => {
    let calls = 0;
    const stack = cloud.stack(thing('b', { tags: { a: 'b' } }, { after: source }));
    await apply(stack, { policies: [policy('count', () => calls++)] });
    expect([calls, cloud.names]).to.eql([1, ['b', 'source']]);
  });

  it('holds back a task whose value gets another one denied', async () => {
    const unique = policy('unique', (review) => {
      const [first, ...others] = review.all(Thing).filter(({ value }) => value === 'same');
      if (others.length > 0) review.deny(first!, 'its value is taken twice');
    });
    const stack = cloud.stack(thing('a', { value: 'same' }), thing('b', { value: later('same') }));
    const error = await failure(apply(stack, { policies: [unique] }), 'POLICY_DENIED', 'Thing/a');
    expect([error.task, cloud.names]).to.eql(['test.Thing/b', ['a', 'source']]);
  });

  it('keeps references and all in step', async () => {
    const seen: boolean[] = [];
    const look = policy('look', (review) => {
      const [, a, b] = review.all(Thing);
      seen.push(b!.peer === a);
    });
    const stack = cloud.stack(thing('b', { peer: thing('a', { value: later('ok') }) }));
    await apply(stack, { policies: [look] });
    expect(seen).to.eql([true, true, true]);
  });

  it('judges a step that only a follow-up calls for', async () => {
    await apply(cloud.stack(named('a', { value: 'ok' })));
    const Install = define({}, {});
    Install.sideEffects = true;
    Install.prototype.apply = async () => {
      Install.world.set('install', {});
      cloud.named('a').value = 'reset';
    };
    const after = declarations(Install)('install');
    const preview = await plan(cloud.stack(named('a', { value: 'ok' }, { after })), {
      policies: [noUpdates],
    });
    expect(preview.followUps).to.have.length(1);
    await failure(apply(preview), 'POLICY_DENIED', 'frozen');
    expect(cloud.named('a').value).to.equal('reset');
  });

  it('judges the update that a task on a waiting connection turns out to need', async () => {
    const far = new Cloud();
    far.plant({ label: 'role', value: 'old' });
    class Far extends Cloud {
      override objects = far.objects;
      override account = 'far';
    }
    const stack = cloud.stack();
    const connection = stack.connect(Far, { name: 'far' }, { after: source(stack) });
    named('role', { value: 'new' }, { connection })(stack);
    const preview = await plan(stack, { policies: [noUpdates] });
    await failure(apply(loadPlan(stack, preview.serialize())), 'POLICY_DENIED', '--policy');
    const error = await failure(apply(preview), 'POLICY_DENIED', 'denies it: frozen');
    expect([error.task, far.named('role').value]).to.eql(['test.Named/role@far', 'old']);
  });

  describe('a replacement that deletes first', () => {
    const replace = { replace: 'deleteFirst' };

    it('is judged before the deletion', async () => {
      await apply(cloud.stack(thing('a', { zone: '1' })));
      const stack = cloud.stack(thing('a', { zone: '2', value: later('bad') }, replace));
      await failure(apply(stack, { policies: [noBad] }), 'POLICY_DENIED');
      expect(cloud.log).to.eql(['create a', 'create source']);
    });

    it('has the dependants that go with it judged before any of them is deleted', async () => {
      const stackWith = (zone, value) => {
        const parent = thing('parent', { zone, value: zone === '2' ? later('ok') : 'ok' }, replace);
        return cloud.stack(thing('child', { parent, value }, replace));
      };
      await apply(stackWith('1', 'ok'));
      cloud.takeLog();
      const run = apply(stackWith('2', later('bad')), { policies: [noBad] });
      await failure(run, 'POLICY_DENIED', 'test.Thing/child', 'it is bad');
      expect(cloud.takeLog()).to.eql(['create source']);
      await apply(stackWith('2', later('fine')), { policies: [noBad] });
      expect(cloud.named('child').value).to.equal('fine');
    });
  });

  describe('a policy that uses an unknown value', () => {
    it('still judges the other tasks in the plan', async () => {
      const stack = cloud.stack(
        thing('a', { value: later('ok') }),
        thing('b', { value: 'bad', peer: source }),
      );
      const error = await failure(apply(stack, { policies: [careless] }), 'POLICY_DENIED');
      expect([error.task, cloud.log]).to.eql(['test.Thing/b', []]);
    });

    it('is named in the plan, and judges each task once it can', async () => {
      const a = thing('a', { value: later('ok') });
      const stack = cloud.stack(thing('b', { value: (s) => a(s).arn.map(() => 'bad') }));
      const preview = await plan(stack, { policies: [careless] });
      expect(messages(preview)).to.match(/careless used test.Thing.value .*Thing\/a, .*isKnown/);
      expect((await failure(apply(preview), 'POLICY_DENIED')).task).to.equal('test.Thing/b');
      expect(cloud.names).to.eql(['a', 'source']);
    });

    it('is refused if no write would make that value known in time', async () => {
      const arns = policy('arns', (review) => review.all(Named).map(({ arn }) => arn?.length));
      const run = apply(cloud.stack(named('a')), { policies: [arns] });
      await failure(run, 'POLICY_DENIED', 'test.Named.arn was used before', 'isKnown');
    });
  });

  it('judges many tasks in a few batches', async () => {
    const Sample = define({ value: t.string });
    const tasks = Array.from({ length: 500 }, (_, at) => {
      const first = Sample.of(`first-${at}`, { value: 'v' });
      return [first, Sample.of(`second-${at}`, { value: output<any, any>(first, 'value') })];
    });
    let [calls, known] = [0, 0];
    const count = policy('count', (review) => {
      calls++;
      known = review.all(Sample).filter(isKnown).length;
    });
    await apply(stackOf(...tasks.flat()), { policies: [count] });
    expect([known, Sample.writes]).to.eql([1000, 1000]);
    expect(calls).to.be.below(25);
  });
});
