import { expect } from 'chai';
import { Connection, plan, Stack } from '../../../src/index.js';
import { Cloud, Thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';

describe('a run', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  describe('without a fitting connection', () => {
    it('makes the default one, and closes it', async () => {
      let closed = 0;
      class Local extends Connection {
        target = async () => ({ id: '1', label: 'here' });
        close = async () => void closed++;
      }
      const preview = await plan(
        stackOf(define({}, { find: async (ctx) => void ctx.use(Local) }).of('x')),
      );
      expect([preview.targets, closed]).to.deep.equal([
        [{ connection: 'Local', id: '1', label: 'here' }],
        1,
      ]);
    });

    it('never falls back to it where others of its kind are declared', async () => {
      const stack = new Stack('s', {
        connections: [new Cloud({ name: 'east' })],
        inventory: cloud.store,
      });
      stack.add(Thing, 'a');
      await failure(plan(stack), 'NO_CONNECTION', "{ connection: 'east' }");
    });

    it('reports one that fails once, not for each task', async () => {
      cloud.target = () => Promise.reject(new Error('no route'));
      const error = await failure(
        plan(cloud.stack((s) => [s.add(Thing, 'a'), s.add(Thing, 'b')])),
        'CONNECTION_FAILED',
        'no route',
      );
      expect(error.errors).to.deep.equal([]);
    });
  });
});
