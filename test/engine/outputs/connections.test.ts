import { expect } from 'chai';
import { apply, destroy, output, outputOf, plan, readOutputs, Stack } from '../../../src/index.js';
import { Cloud, Named } from '../../support/cloud.js';
import { actions, failure } from '../../support/expect.js';
import { findsOn, stackOn } from './stacks.js';

describe('a connection that takes the output of another stack', () => {
  let there: Cloud, behind: Cloud, net: Stack, reached: string[];

  /** It reaches the objects of `behind`. */
  class Tunnel extends Cloud {
    constructor({ name, address }: { name: string; address: string }) {
      super({ name });
      reached.push(address);
      this.objects = behind.objects;
      this.plant = (object) => behind.plant(object);
    }
  }

  function app(labels = ['db']) {
    const stack = new Stack('app', { connections: [behind], inventory: behind.store });
    const connection = stack.connect(Tunnel, { name: 'far', address: outputOf(net, 'address') });
    stack.add(Named, 'near', { label: 'near' });
    for (const label of labels)
      stack.output(label, output(stack.add(Named, label, { label }, { connection }), 'label'));
    return stack;
  }

  beforeEach(async () => {
    [there, behind, reached] = [new Cloud(), new Cloud(), []];
    net = stackOn(there, 'net', (stack) => {
      const server = stack.add(Named, 'server', { label: 'server', value: '10.0.0.1' });
      stack.output('address', output(server, 'value'));
    });
    await apply(net);
    await apply(app());
  });

  it('is made in the plan, and in a live read', async () => {
    expect((await plan(app())).hasChanges).to.equal(false);
    expect((await readOutputs(app())).outputs).to.eql({ db: 'db' });
    expect([...new Set(reached)]).to.eql(['10.0.0.1']);
  });

  it('is made for an object that is no longer declared', async () => {
    expect(actions(await apply(app([]), { prune: true }))).to.eql(['delete test.Named/db@far']);
  });

  it('is not read for by a run that leaves its tasks out', async () => {
    const found = findsOn(there);
    await apply(app(), { target: 'near' });
    expect(found).to.eql([]);
  });

  it('names the other stack once that is gone', async () => {
    await destroy(net);
    await failure(destroy(app()), 'OUTPUT_MISSING', 'the stack net', 'reach test.Named/db@far');
    const live = await readOutputs(app());
    await failure(() => live.output('db'), 'OUTPUT_MISSING', 'test.Named/server');
    await failure(plan(app()), 'OUTPUT_MISSING', 'cloud@far', 'Apply the stack net first');
    expect(behind.names).to.eql(['db', 'near']);
  });
});
