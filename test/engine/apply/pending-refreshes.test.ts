import { expect } from 'chai';
import { apply, destroy, forget, plan } from '../../../src/index.js';
import { Cloud, Thing, thing } from '../../support/cloud.js';
import { actions, failure } from '../../support/expect.js';

describe('a refresh that is owed', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const config = (value, options = {}) => thing('config', { value }, options);
  const service = (trigger, options = {}) =>
    thing('service', {}, { refreshOn: trigger, ...options });
  const isOwed = async (stack) => actions(await plan(stack)).includes('refresh test.Thing/service');
  const current = () => cloud.stack(service(config('2')));
  beforeEach(() => apply(cloud.stack(service(config('1')))));
  const triggers: [string, string, any][] = [
    ['update', 'an update', config('2')],
    ['delete', 'a deletion', thing('config', {}, { absent: true })],
    [
      'delete',
      'the deletion of a replacement',
      thing('config', { zone: 'z2' }, { replace: 'deleteFirst' }),
    ],
  ];
  for (const [operation, what, trigger] of triggers) {
    it(`is recorded before ${what}`, async () => {
      await cloud.applyAndDieAfter(`${operation} config`, cloud.stack(service(trigger)));
      expect(await isOwed(cloud.stack(thing('service')))).to.equal(true);
    });
  }
  it('is recorded before a refresh that sets it off, and cleared at once after its own', async () => {
    const stack = cloud.stack(thing('last', {}, { refreshOn: service(config('2')) }));
    await apply(stack, { target: 'config' });
    await apply(cloud.stack(thing('last')));
    let text;
    cloud.after = (operation) => {
      if (operation === 'refresh') cloud.before = () => ((text ??= cloud.store.text), undefined);
    };
    await apply(stack);
    cloud.store.text = text;
    expect(actions(await plan(stack))).to.eql(['refresh test.Thing/last']);
  });

  it('names every trigger, also across runs', async () => {
    const stack = cloud.stack((s) =>
      s.add(Thing, 'service', {}, { refreshOn: [config('2')(s), thing('second')(s)] }),
    );
    for (const target of ['config', 'second']) await apply(stack, { target });
    expect((await plan(stack)).steps[0].refreshedBy).to.eql([
      'test.Thing/config',
      'test.Thing/second',
    ]);
  });

  it('is not recorded for a task that is absent or only reads', async () => {
    for (const [value, options] of [
      ['2', { absent: true }],
      ['3', { lifecycle: 'Ignore' }],
    ] as const) {
      await apply(cloud.stack(service(config(value), options)), { target: 'config' });
      expect(await isOwed(cloud.stack(service(config(value))))).to.equal(false);
    }
  });

  describe('from an earlier run', () => {
    beforeEach(() => apply(current(), { target: 'config' }));

    it('outlasts a run that may only read its task', async () => {
      await apply(current(), { lifecycles: { service: 'ExistsAndValidates' } });
      expect(await isOwed(current())).to.equal(true);
    });

    it('outlasts a rename whose refresh fails', async () => {
      cloud.failOn('refresh daemon', 'Broken');
      await failure(
        apply(cloud.stack(thing('daemon', {}, { renamedFrom: 'service' }))),
        'TASK_FAILED',
      );
      expect(actions(await plan(cloud.stack(thing('daemon'))))).to.eql([
        'refresh test.Thing/daemon',
      ]);
    });
    const ends: [string, () => Promise<unknown>][] = [
      ['forgotten', () => forget(current(), 'service')],
      ['destroyed', () => destroy(current())],
      ['pruned', () => apply(cloud.stack(config('2')), { prune: true })],
      ['deleted', () => apply(cloud.stack(thing('service', {}, { absent: true })))],
      [
        'handed over',
        () => apply(cloud.stack(thing('service', {}, { lifecycle: 'ExistsAndValidates' }))),
      ],
      ['made anew', () => (cloud.objects.delete(cloud.named('service').id), apply(current()))],
    ];
    for (const [what, end] of ends) {
      it(`ends when its task is ${what}`, async () => {
        await end();
        if (!cloud.named('service')) cloud.plant({ marker: 'test/test.Thing/service' });
        expect(await isOwed(cloud.stack(thing('service')))).to.equal(false);
        expect(cloud.log).not.to.include('refresh service');
      });
    }
  });
});
