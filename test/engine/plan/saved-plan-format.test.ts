import { expect } from 'chai';
import { parseSavedPlan } from '../../../src/engine/review/saved-plan.js';
import { failure } from '../../support/expect.js';
import { stored } from '../../support/stored.js';

describe('the format of a saved plan', () => {
  const text = stored('plan.json');
  const edited = (edit: (plan: any) => unknown) => {
    const plan = JSON.parse(text);
    edit(plan);
    return JSON.stringify(plan);
  };
  const readStep = (step: object) => {
    const steps = [{ task: 'a/b', action: 'replace', changes: [], ...step }];
    return parseSavedPlan(
      edited((plan) => (plan.steps = steps)),
      'web',
    ).steps[0];
  };
  const readChange = (change: object) =>
    readStep({ changes: [{ path: 'v', actual: null, expected: 1, ...change }] }).changes[0];

  describe('from release 0.1', () => {
    it('binds the order of a replacement', () => {
      const { steps } = parseSavedPlan(text, 'web');
      expect(steps.filter((step) => 'order' in step).map((s) => [s.action, s.order])).to.eql([
        ['replace', 'createFirst'],
      ]);
      expect(readStep({ reason: 'the old one is deleted first' }).order).to.equal('deleteFirst');
    });

    it('gives no order for any other wording or action', () => {
      for (const step of [
        {},
        { reason: 'The new one is created first' },
        { reason: 'the new one is created first, as asked' },
        { reason: 'constructor' },
        { reason: 'the old one is deleted first', action: 'delete' },
      ])
        expect(readStep(step), JSON.stringify(step)).not.to.have.property('order');
    });

    it('gives a change the kind of its fixed reason', () => {
      const read = (reason: string) => {
        const { kind, forcesReplacement } = readChange({ reason });
        return [kind, forcesReplacement];
      };
      expect(read('missing from the set')).to.eql(['newMember', undefined]);
      expect(read('the values differ; needs replacement')).to.eql(['differs', true]);
      expect(read('the values differ a little')).to.eql([undefined, undefined]);
    });
  });

  it('keeps a stated order and kind, whatever the reason says', () => {
    const step = readStep({ order: 'deleteFirst', reason: 'the new one is created first' });
    expect(step.order).to.equal('deleteFirst');
    const change = { reason: 'not declared', kind: 'x', setBy: ['helm'], forcesReplacement: true };
    expect(readChange(change)).to.deep.include(change);
  });

  const faults: [string, (plan: any) => unknown][] = [
    ['steps.0.order', (plan) => (plan.steps[0].order = 'sideways')],
    ['steps.0.action', (plan) => (plan.steps[0].action = 'none')],
    ['steps.0.changes.0.actual', (plan) => delete plan.steps[0].changes[0].actual],
    ['steps.0.changes.0.setBy', (plan) => (plan.steps[0].changes[0].setBy = 'helm')],
    ['summary.create', (plan) => (plan.summary.create = -1)],
    ['scope.lifecycles.constructor', (plan) => (plan.scope.lifecycles = { constructor: 'Maybe' })],
    ['scope.more', (plan) => (plan.scope.more = true)],
    ['scope', (plan) => (plan.scope = [])],
    ['declared.__proto__', (plan) => (plan.declared = JSON.parse('{"__proto__":1}'))],
  ];
  for (const [path, edit] of faults) {
    it(`names a fault at ${path}`, () =>
      failure(() => parseSavedPlan(edited(edit), 'web'), 'INVALID_PLAN', `: ${path} is not`));
  }

  it('names the line of a syntax error, also after a BOM', async () => {
    for (const bom of ['', '\ufeff'])
      await failure(() => parseSavedPlan(`${bom}{\n"a": 1,\n}`, 'web'), 'INVALID_PLAN', 'line 3');
  });
});
