import { expect } from 'chai';
import {
  apply,
  formatPlan,
  formatPlanMarkdown,
  loadPlan,
  output,
  plan,
  secret,
} from '../../../src/index.js';
import { Cloud, Named, Thing } from '../../support/cloud.js';

const [UNKNOWN, SECRET] = [{ $: 'unknown' }, { $: 'secret' }];

describe('the outputs of a plan', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  const stackWith = (value: string) =>
    cloud.stack((stack) => {
      const a = stack.add(Thing, 'a', { value, password: 'hunter2-hunter2' });
      const b = stack.add(Named, 'b', { label: 'b' });
      stack.output('id', a);
      stack.output('both', { label: output(b, 'label'), value: output(a, 'value') });
      stack.output('password', output(a, 'password'));
    });

  it('are unknown only where the apply has yet to tell', async () => {
    expect((await plan(stackWith('1'))).outputs).to.eql({
      id: UNKNOWN,
      both: { label: 'b', value: UNKNOWN },
      password: UNKNOWN,
    });
    const { outputs } = await apply(stackWith('1'));
    const settled = await plan(stackWith('1'));
    expect(settled.outputs).to.eql(outputs);
    expect(settled.outputs.password).to.eql(SECRET);
    expect(settled.hasChanges).to.equal(false);
    expect((await plan(stackWith('2'))).outputs).to.deep.include({
      id: outputs.id,
      both: { label: 'b', value: UNKNOWN },
    });
  });

  it('are in the JSON only if there are any, and outlast saving', async () => {
    expect((await plan(cloud.stack())).toJSON()).to.not.have.property('outputs');
    await apply(stackWith('1'));
    expect((await plan(stackWith('1'), { destroy: true })).outputs).to.eql({});
    const made = await plan(stackWith('1'));
    expect(made.toJSON()).to.deep.include({ format: 1, outputs: made.outputs });
    expect(made.serialize()).to.not.include('hunter2');
    expect(loadPlan(stackWith('1'), made.serialize()).outputs).to.eql(made.outputs);
  });

  it('say why one will have no value, and do not fail the plan', async () => {
    const stack = stackWith('1');
    stack.output('broken', secret('s3cr3t-s3cr3t').map(JSON.parse));
    const { outputs } = await plan(stack, { target: 'b' });
    expect(outputs.id).to.eql({
      $: 'unavailable',
      reason: 'test.Thing/a was left out of this run',
    });
    expect(outputs.broken).to.include({ $: 'unavailable' });
    expect(JSON.stringify(outputs)).to.not.include('s3cr3t');
  });

  it('mask a secret that only another output marks', async () => {
    const stack = cloud.stack((stack) => {
      stack.output('url', 'https://me:hunter2-hunter2@db');
      stack.output('password', secret('hunter2-hunter2'));
    });
    expect((await plan(stack)).outputs).to.eql({ url: SECRET, password: SECRET });
  });

  it('are printed before the counts, with text that stays text', async () => {
    const made = await plan(
      cloud.stack((stack) => {
        stack.output('url', 'https://example.com');
        stack.output('note', 'a\n```\n@all \x1b[31m');
      }),
    );
    expect(formatPlan(made)).to.match(/Outputs:\n {2}url {3}https:.*\n {2}note .*\n\nNo changes$/);
    expect(formatPlan(made, { detail: 'summary' })).to.not.include('Outputs');
    for (const detail of [undefined, 'full'] as const) {
      const comment = formatPlanMarkdown(made, detail && { detail });
      expect(comment).to.include('<summary>2 outputs</summary>').and.not.include('\x1b');
      expect(comment.match(/^ {0,3}```/gm)).to.have.length(2);
    }
  });

  it('take only the room that a comment has left', async () => {
    const stack = cloud.stack();
    for (let i = 0; i < 100; i++) stack.output(`o${i}`, 'x'.repeat(150));
    const comment = formatPlanMarkdown(await plan(stack), { maxLength: 4000 });
    expect(comment.length).to.be.within(3800, 4000);
    expect(comment).to.match(/… \d+ more\n```/);
  });
});
