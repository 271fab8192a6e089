import { expect } from 'chai';
import { apply, interpolate, output, plan, t } from '../../../src/index.js';
import { Cloud, Thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { actions, failure } from '../../support/expect.js';

describe('a run', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  describe('with outputs', () => {
    it('shows them as known after apply, and resolves them in order', async () => {
      const stack = cloud.stack();
      const a = Thing.of('a');
      const tags = {
        direct: a.arn,
        mapped: output(a, 'id').map((id) => id.toUpperCase()),
        text: interpolate`<${a.id}>`,
      };
      const b = stack.add(Thing, 'b', { tags });
      stack.add(a);
      expect((await plan(stack)).steps[1].changes.map(({ expected }) => expected)).to.deep.equal(
        Array(3).fill({ $: 'unknown' }),
      );
      const result = await apply(await plan(stack));
      expect(result.get(b)?.tags).to.deep.equal({
        direct: 'arn:id-1',
        mapped: 'ID-1',
        text: '<id-1>',
      });
      expect((await plan(stack)).hasChanges).to.equal(false);
    });

    it('knows the ID of a task that is only updated, but not its other outputs', async () => {
      const stack = (value) =>
        cloud.stack((s) => {
          const a = s.add(Thing, 'a', { value });
          s.add(Thing, 'child', { parent: a });
          s.add(Thing, 'reader', { value: a.arn });
        });
      await apply(stack('1'));
      const preview = await plan(stack('2'));
      expect(actions(preview)).to.deep.equal(['update test.Thing/a', 'update test.Thing/reader']);
      expect(actions(await apply(preview))).to.deep.equal(['update test.Thing/a']);
    });

    it('never lets one without a value become don’t care', () =>
      failure(
        apply(cloud.stack((s) => s.add(Thing, 'b', { value: output(s.add(Thing, 'a'), 'zone') }))),
        'OUTPUT_MISSING',
        'zone of test.Thing/a',
      ));

    it('validates what they turn out to be', async () => {
      const value = (s) => output(s.add(Thing, 'a'), 'id').map(() => 5) as any;
      await failure(
        apply(cloud.stack((s) => s.add(Thing, 'b', { value: value(s) }))),
        'INVALID_VALUE',
        'value must be a string',
      );
    });

    it('plans a creation where find needs a value that is not known yet', async () => {
      const Class = define(
        { v: t.string },
        {
          find: async function (this: any) {
            return Class.world.get(`${this.v}` && this.name);
          },
        },
      );
      const stack = cloud.stack((s) => s.add(Class.of('b', { v: s.add(Thing, 'a').id })));
      expect((await apply(await plan(stack))).summary.create).to.equal(2);
    });
  });
});
