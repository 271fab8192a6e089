import { expect } from 'chai';
import { apply, policy } from '../../src/index.js';
import { Cloud, named, Named, thing, Thing } from '../support/cloud.js';
import { soon, watching } from '../support/watching.js';

const noBad = policy('no-bad', (review) => {
  for (const one of review.all(Thing)) if (one.value === 'bad') review.deny(one, 'it is bad');
});

describe('watch: policies', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  for (const dryRun of [false, true]) {
    it(`reports a denial${dryRun ? ' in a dry run' : ''}, writes nothing, and recovers with the stack`, async () => {
      const stackWith = (value: string) => cloud.stack(thing('fine'), thing('a', { value }));
      const w = watching(stackWith('bad'), { policies: [noBad], dryRun });
      expect(await w.passes()).to.include({ ok: false, written: 0 });
      expect(w.all('failed')[0].error).to.include({ code: 'POLICY_DENIED', task: 'test.Thing/a' });
      expect(w.lines.join('\n')).to.match(/error .*test.Thing\/a.*no-bad denies it: it is bad/);
      expect(cloud.log).to.eql([]);
      w.update(stackWith('good'));
      await soon('a good pass', () => w.all('pass').find(({ ok }) => ok));
      expect(cloud.names).to.eql(dryRun ? [] : ['a', 'fine']);
    });
  }

  describe('a pass over a few tasks', () => {
    const paired = policy('paired', (review) => {
      const values = review.all(Named).map(({ value }) => value);
      for (const one of review.all(Thing))
        if (!values.includes(one.name)) review.deny(one, 'it has no partner');
    });
    const repair = async (value: unknown) => {
      let changed;
      cloud.watch = () => ({
        follow: (one) => void (one.task.name === 'a' && (changed = one.changed)),
        close() {},
      });
      const stack = cloud.stack(thing('a', { value: 'v' }), named('partner', { value }));
      await apply(stack);
      const w = watching(stack, { policies: [paired] });
      await w.passes();
      cloud.named('a').value = 'drifted';
      changed();
      const pass = await w.passes();
      expect([cloud.named('a').value, w.all('failed')]).to.eql(['v', []]);
      return pass;
    };

    it('shows a policy the other tasks too', async () => {
      expect(await repair('a')).to.include({ trigger: 'event', read: 1 });
    });

    it('reads the whole stack before it believes a denial', async () => {
      const value = (stack) => named('source')(stack).arn.map(() => 'a');
      expect(await repair(value)).to.include({ trigger: 'event', read: 3 });
    });
  });
});
