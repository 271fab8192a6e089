import { expect } from 'chai';
import {
  apply,
  destroy,
  isKnown,
  loadPlan,
  plan,
  policy,
  secret,
  Stack,
  type Review,
} from '../../../src/index.js';
import { Cloud, named, Named, thing, Thing } from '../../support/cloud.js';
import { failure, gate, messages, statuses } from '../../support/expect.js';

const noBad = policy('no-bad', (review) => {
  for (const one of review.all(Thing)) if (one.value === 'bad') review.deny(one, 'it is bad');
});

const noDeletions = policy('keep', (review) => {
  for (const step of review.steps) if (step.action === 'delete') review.deny(step, 'it has data');
});

describe('policies: denying a plan', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const bad = (name: string) => thing(name, { value: 'bad' });
  const guarded = (policies, ...declarations) => {
    const stack = new Stack('test', { connections: [cloud], inventory: cloud.store, policies });
    for (const declare of declarations) declare(stack);
    return stack;
  };

  it('reports all denials of all policies together, and writes nothing', async () => {
    const whole = policy('budget', (review) => review.deny('too costly'));
    const stack = guarded([noBad], thing('fine'), bad('a'), bad('b'));
    for (const run of [plan, apply]) {
      const { errors } = await failure(run(stack, { policies: [whole, noBad] }), 'POLICY_DENIED');
      expect(errors.map(({ task, detail }) => [task, detail])).to.eql([
        [undefined, 'The policy budget denies the plan: too costly'],
        ['test.Thing/a', 'The policy no-bad denies it: it is bad'],
        ['test.Thing/b', 'The policy no-bad denies it: it is bad'],
      ]);
      expect(errors[1].site.file).to.match(/cloud\.ts$/);
    }
    const { result } = await failure(apply(stack), 'POLICY_DENIED');
    expect(statuses(result)).to.include('failed test.Thing/a');
    expect([cloud.log, cloud.store.text]).to.eql([[], undefined]);
  });

  it('denies the deletions of a prune and of a destroy', async () => {
    await apply(cloud.stack(thing('a'), thing('old')));
    const stack = guarded([noDeletions], thing('a'));
    const error = await failure(apply(stack, { prune: true }), 'POLICY_DENIED', 'it has data');
    expect(error.task).to.equal('test.Thing/old');
    expect((await failure(destroy(stack), 'POLICY_DENIED')).errors).to.have.length(2);
    expect(cloud.names).to.eql(['a', 'old']);
    const unlessDestroying = policy('p', (review) => review.destroying || review.deny('no'));
    await destroy(guarded([unlessDestroying], thing('a')));
    expect(cloud.names).to.eql([]);
  });

  it('makes notices of warnings, and masks secrets in both kinds of reason', async () => {
    const word = 'correct-horse-battery';
    const stack = cloud.stack(thing('a', { password: secret(word) }));
    const say = (how: 'warn' | 'deny') => ({
      policies: [policy('p', (review) => review[how](review.all(Thing)[0]!, `is ${word}`))],
    });
    expect((await plan(stack, say('warn'))).notices).to.eql([
      { task: 'test.Thing/a', message: 'The policy p warns: is (secret)' },
    ]);
    await failure(plan(stack, say('deny')), 'POLICY_DENIED', 'denies it: is (secret)');
  });

  describe('fails closed', () => {
    const refused = async (check: (review: Review) => unknown, words: string, options = {}) => {
      const policies = [policy('faulty', check), noBad];
      const run = apply(cloud.stack(bad('a')), { policies, ...options });
      await failure(run, 'POLICY_DENIED', 'policy faulty', words, 'it is bad');
      expect(cloud.log).to.eql([]);
    };

    it('if a policy throws', () => refused(() => Promise.reject(new Error('oops')), 'oops'));

    it('if it denies what is no task', () =>
      refused((review) => review.deny({ name: 'a' }, 'x'), "not one of the stack's tasks"));

    it('if it hangs', () =>
      refused(() => gate().opened, 'did not finish within', { timeout: 200 }));

    it('if it forgets to await', () =>
      refused((review) => {
        review.all(Thing).forEach(async (one) => review.deny(one, await Promise.resolve('late')));
      }, 'late'));

    it('if the run is stopped meanwhile', async () => {
      const stop = new AbortController();
      let signal: AbortSignal | undefined;
      const policies = [policy('p', (r) => ((signal = r.signal), stop.abort(), gate().opened))];
      await failure(apply(cloud.stack(thing('a')), { policies, signal: stop.signal }), 'CANCELLED');
      expect([cloud.log, signal?.aborted]).to.eql([[], true]);
    });

    it('if it denies after it has returned', async () => {
      let kept!: Review;
      const policies = [policy('p', (review) => void (kept = review))];
      cloud.after = () => kept.deny('on second thought');
      const stack = cloud.stack(thing('b', {}, { after: thing('a') }));
      await failure(apply(stack, { policies }), 'POLICY_DENIED', 'after it had returned');
      expect(cloud.log).to.eql(['create a']);
    });

    it('if it denies after its run has ended', async () => {
      let kept!: Review;
      const policies = [policy('p', (review) => void (kept = review))];
      const preview = await plan(cloud.stack(thing('a')), { policies });
      await failure(() => kept.deny('no'), 'POLICY_DENIED', 'after it had returned');
      await failure(apply(preview), 'POLICY_DENIED', 'after it had returned');
    });
  });

  describe('a reviewed plan', () => {
    const late = () => thing('b', { value: (s) => thing('a')(s).arn.map(() => 'bad') });

    it('keeps its policies, whichever its apply is given', async () => {
      const preview = await plan(cloud.stack(late()), { policies: [noBad] });
      await failure(apply(preview, { policies: [] }), 'POLICY_DENIED', 'it is bad');
      expect(cloud.names).to.eql(['a']);
    });

    it("does not get round the stack's policies by being saved", async () => {
      const text = (await plan(cloud.stack(bad('a')))).serialize();
      await failure(apply(loadPlan(guarded([noBad], bad('a')), text)), 'POLICY_DENIED');
      expect(cloud.log).to.eql([]);
    });

    it('needs a policy again, once saved, only if that has values left to judge', async () => {
      const saved = async (stack: Stack) =>
        loadPlan(stack, (await plan(stack, { policies: [noBad] })).serialize());
      const open = await saved(cloud.stack(late()));
      await failure(apply(open), 'POLICY_DENIED', 'no-bad', '--policy');
      expect(cloud.log).to.eql([]);
      await failure(apply(open, { policies: [noBad] }), 'POLICY_DENIED', 'it is bad');
      await apply(await saved(cloud.stack(thing('c'))));
      expect(cloud.names).to.eql(['a', 'c']);
    });
  });

  describe('a partial run', () => {
    const paired = policy('paired', (review) => {
      const values = review.all(Named).map(({ value }) => value);
      for (const one of review.all(Thing))
        if (!values.includes(one.name)) review.deny(one, 'it has no partner');
    });

    it('shows the tasks that it leaves out, without reading them', async () => {
      cloud.failOn('find partner', 'Unreachable');
      const stack = guarded([paired], thing('a'), named('partner', { value: 'a' }));
      await apply(stack, { target: 'a' });
      expect(cloud.names).to.eql(['a']);
    });

    it('is refused for a task that it leaves out', async () => {
      const run = apply(guarded([noBad], thing('a'), bad('b')), { target: 'a' });
      expect((await failure(run, 'POLICY_DENIED')).task).to.equal('test.Thing/b');
    });

    it('is not refused for such a task on a value that only a whole run knows', async () => {
      const arns = policy('arns', (review) => {
        for (const one of review.all(Named)) if (!isKnown(one.value)) review.deny(one, 'no ARN');
      });
      const taker = named('taker', { value: (s) => thing('source')(s).arn });
      const preview = await plan(guarded([arns], thing('a'), taker), { target: 'a' });
      expect(messages(preview)).to.include('would deny it, on values that this run does not read');
    });

    it('says so if a denial may rest on such a value', async () => {
      const partner = named('partner', { value: (s) => named('source')(s).arn });
      const run = plan(guarded([paired], thing('a'), partner), { target: 'a' });
      await failure(run, 'POLICY_DENIED', 'leaves out test.Named/partner', 'the whole stack');
    });
  });
});
