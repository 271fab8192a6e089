import { expect } from 'chai';
import {
  apply,
  interpolate,
  output,
  plan,
  readOutputs,
  resource,
  secret,
  t,
  textOf,
} from '../../../src/index.js';
import { Cloud, Named, Thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';
import { findsOn } from './stacks.js';

describe('readOutputs', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  const stackWith = (props = {}) =>
    cloud.stack((stack) => {
      const first = stack.add(Thing, 'first', {});
      const a = stack.add(Thing, 'a', { value: 'one', zone: 'x', ...props }, { after: first });
      const b = stack.add(Named, 'b', { label: interpolate`b-${output(a, 'value')}` });
      stack.output('id', a);
      stack.output('value', output(a, 'value'));
      stack.output('label', output(b, 'label'));
      stack.output('literal', 7);
    });

  it('gives what is there, whatever an apply would change or refuse', async () => {
    const { outputs } = await apply(stackWith());
    const live = await readOutputs(stackWith({ value: 'two', zone: 'immutable' }));
    expect(live).to.eql({ stack: 'test', outputs });
    cloud.named('a').value = 'drifted';
    expect((await readOutputs(stackWith())).output('value')).to.equal('drifted');
    delete cloud.named('a').value;
    const lacking = await readOutputs(stackWith());
    await failure(() => lacking.output('value'), 'OUTPUT_MISSING', 'value of test.Thing/a');
  });

  it('reads only what is needed, takes no lock and writes nothing', async () => {
    await apply(stackWith());
    cloud.takeLog();
    const [found, { writes, lock }] = [findsOn(cloud), cloud.store];
    await readOutputs(stackWith(), { names: ['value'] });
    await readOutputs(stackWith(), { names: ['literal'] });
    expect(found).to.eql(['a']);
    expect([cloud.log, cloud.store.writes, cloud.store.lock]).to.eql([[], writes, lock]);
  });

  it('has no value for a missing object, not even its declared name', async () => {
    const stack = cloud.stack((stack) =>
      stack.output('label', output(stack.add(Named, 'b', { label: 'b' }), 'label')),
    );
    const live = await readOutputs(stack);
    expect(live.outputs.label).to.include({ $: 'unavailable' });
    const missing = /test.Named\/b \(.*live.test.ts:\d+\) does not exist/;
    await failure(() => live.output('label'), 'OUTPUT_MISSING', missing, 'Apply the stack test');
  });

  it('blames the missing object that names another', async () => {
    const live = await readOutputs(stackWith());
    await failure(() => live.output('label'), 'OUTPUT_MISSING', /test.Thing\/a .* does not exist/);
  });

  it('is not held up by a new task that an existing one will take from', async () => {
    await apply(stackWith());
    const stack = cloud.stack((stack) => {
      const peer = stack.add(Thing, 'new', {});
      const a = stack.add(Thing, 'a', { peer, value: output(peer, 'arn') });
      stack.output('value', output(a, 'value'));
    });
    expect((await readOutputs(stack)).outputs).to.eql({ value: 'one' });
  });

  it('never takes a failed read for a missing object', async () => {
    await apply(stackWith());
    cloud.failOn('find a', 'Forbidden');
    await failure(readOutputs(stackWith(), { names: ['label'] }), 'ACCESS_DENIED', 'test.Thing/a');
    cloud.before = () => {};
    cloud.account = 'staging';
    await failure(readOutputs(stackWith()), 'WRONG_TARGET', 'staging');
  });

  it('masks what was a secret when it was written, though it no longer is declared one', async () => {
    await apply(stackWith({ value: 'one', tags: { key: secret('hunter2') } }));
    const stack = stackWith({ tags: { key: 'plain' } });
    stack.output('tags', output(stack.tasks[1] as Thing, 'tags'));
    const live = await readOutputs(stack);
    expect(live.outputs.tags).to.eql({ $: 'secret' });
    expect(live.output('tags')).to.eql({ key: 'hunter2' });
  });

  it('masks a field that nothing can show to be plain', async () => {
    cloud.plant({ label: 'b', value: 'hunter2' });
    const stack = cloud.stack((stack) => {
      const value = output(stack.add(Thing, 'gone', {}), 'value');
      stack.output('value', output(stack.add(Named, 'b', { label: 'b', value }), 'value'));
    });
    expect((await readOutputs(stack)).outputs).to.eql({ value: { $: 'secret' } });
  });

  it('reads found content while the run lasts, and no declared content', async () => {
    const Page = define({ body: t.resource });
    const stack = stackOf(Page.of('a', { body: resource.file('/no/such/file') }));
    stack.output('body', output<any, any>(stack.tasks[0], 'body'));
    Page.world.set('a', { body: resource.lazy(async () => 'live') });
    expect((await readOutputs(stack)).outputs).to.eql({ body: 'live' });
  });

  it('waits for the text of a resource', async () => {
    const stack = cloud.stack();
    stack.output('text', textOf(resource.lazy(async () => 'late')));
    stack.output('key', textOf(resource.lazy(async () => secret('hunter2'))));
    const expected = { text: 'late', key: { $: 'secret' } };
    expect((await readOutputs(stack)).outputs).to.eql(expected);
    expect((await plan(stack)).outputs).to.eql(expected);
    const arn = output(stack.add(Thing, 'a', {}), 'arn');
    stack.output('arn', textOf(arn.map((text) => resource.lazy(async () => text))));
    expect((await apply(stack)).outputs).to.eql({ ...expected, arn: cloud.named('a').arn });
  });

  it('refuses an unknown name before it reads', async () => {
    const found = findsOn(cloud);
    await failure(readOutputs(stackWith(), { names: ['vaule'] }), 'OUTPUT_MISSING', 'mean value');
    await failure(readOutputs(stackWith(), { names: 'id' as any }), 'INVALID_OPTION', 'a list');
    expect(found).to.eql([]);
  });
});
