import { chmodSync } from 'node:fs';
import { expect } from 'chai';
import { apply, formatPlan, loadPlan, secret } from '../../../src/index.js';
import { failure } from '../../support/expect.js';
import { fileWith } from './support.js';

describe('the deletion of a block', () => {
  async function edited(block: unknown = 'A=1\n') {
    const file = fileWith('/f', 'top\n');
    await file.converge({ block });
    const add = (line: string) => file.put(file.read().replace('# END', `${line}\n# END`));
    add('THEIRS=yes');
    return { ...file, add };
  }

  for (const [how, tasks] of Object.entries({
    'a prune': [],
    'a new name': [{ name: 'other', block: 'A=1\n' }],
    absent: [{ options: { absent: true } }],
  })) {
    it(`by ${how} shows all that is between the markers, and is bound to that`, async () => {
      const file = await edited();
      const preview = await file.plan(...tasks);
      expect(formatPlan(preview)).to.match(/^ +-THEIRS=yes$/m);
      file.add('LATER=yes');
      await failure(apply(preview), 'PLAN_STALE', 'block');
      expect(await file.converge(...tasks)).not.to.include('yes');
    });
  }

  it('only counts the lines if they were secret, or the file is private', async () => {
    const [withSecret, closed] = [await edited(secret('PIN=1111\n')), await edited('PIN=1111\n')];
    chmodSync(closed.host.at('/f'), 0o600);
    for (const file of [withSecret, closed]) {
      const preview = await file.plan();
      expect(formatPlan(preview)).to.include('2 private lines');
      expect(formatPlan(preview) + preview.serialize()).not.to.match(/PIN|THEIRS/);
      expect(await file.converge()).to.equal('top\n');
    }
  });

  it('applies from a plan of format 1, which did not show them', async () => {
    const file = await edited();
    const saved = JSON.parse((await file.plan()).serialize());
    saved.format = 1;
    for (const step of saved.steps) step.changes = [];
    saved.declared = {};
    await apply(await loadPlan(file.stack(), JSON.stringify(saved)));
    expect(file.read()).to.equal('top\n');
  });
});
