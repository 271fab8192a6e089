import { expect } from 'chai';
import fc from 'fast-check';
import { findCycle } from '../../src/graph/cycles.js';
import { acyclicPreferences } from '../../src/graph/preferences.js';
import {
  apply,
  destroy,
  plan,
  PREFER_AFTER,
  PRUNE_EARLY,
  Stack,
  Task,
  TrueupError,
} from '../../src/index.js';
import { define } from '../support/define.js';
import { actions } from '../support/expect.js';
import { MemoryStore } from '../support/memory-store.js';

describe('preferred order', () => {
  it('takes each preference in turn unless it would close a cycle', () => {
    const nodes = [0, 1, 2, 3, 4, 5, 6];
    const pairs = fc.array(fc.tuple(fc.nat(6), fc.nat(6)), { maxLength: 14 });
    const edgesIn = (all) => (node) => all.filter(([from]) => from === node).map(([, to]) => to);
    fc.assert(
      fc.property(pairs, pairs, (any, preferences) => {
        const needs = any.filter(([later, first]) => later > first);
        const expected: [number, number][] = [];
        for (const one of preferences)
          if (!findCycle(nodes, edgesIn([...needs, ...expected, one]))) expected.push(one);
        expect(acyclicPreferences(preferences, edgesIn(needs))).to.eql(expected);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  /** `b` prefers to come after `a`, whose writes take longer, and `b`'s deletion takes longer. */
  function setUp(hooks = {}) {
    const log: string[] = [];
    const later = (slow: boolean) => new Promise((go) => setTimeout(go, slow ? 20 : 0));
    const Thing = define(
      {},
      {
        [PREFER_AFTER](this: Task, stack) {
          return this.name === 'b' ? [stack.get(Thing, 'a')] : [];
        },
        async apply(this: Task) {
          await later(this.name === 'a');
          Thing.world.set(this.name, {});
          log.push(`+${this.name}`);
        },
        async delete(this: Task) {
          await later(this.name === 'b');
          Thing.world.delete(this.name);
          log.push(`-${this.name}`);
        },
        ...hooks,
      },
    );
    const inventory = new MemoryStore();
    const stack = (options = {}, names = ['b', 'a']) => {
      const made = new Stack('test', { inventory });
      for (const name of names) made.add(Thing, name, {}, options);
      return made;
    };
    return { log, stack, Thing };
  }

  it('holds for writes, and in reverse for a destroy from the inventory and for absent tasks', async () => {
    const { log, stack } = setUp();
    await apply(stack());
    await destroy(stack({}, []));
    await apply(stack());
    await apply(stack({ absent: true }));
    expect(log.join(' ')).to.equal('+a +b -b -a +a +b -b -a');
  });

  it('holds for what is pruned early, whose failure spares the rest', async () => {
    let fails = true;
    const { log, stack, Thing } = setUp({
      [PRUNE_EARLY](this: Task) {
        return this.name === 'a';
      },
      async delete(this: Task) {
        if (this.name === 'a' && fails) throw new Error('stuck');
        Thing.world.delete(this.name);
        log.push(`-${this.name}`);
      },
    });
    await apply(stack({}, ['c', 'b', 'a']));
    log.length = 0;
    await destroy(stack({}, [])).catch(() => log.push('failed'));
    fails = false;
    await destroy(stack({}, []));
    expect(log.join(' ')).to.equal('-b failed -a -c');
  });

  it('gives way to after', async () => {
    const { log, stack, Thing } = setUp();
    const made = stack({}, ['b']);
    made.add(Thing, 'a', {}, { after: made.tasks[0] });
    await apply(made);
    expect(log).to.eql(['+b', '+a']);
  });

  it('neither selects nor keeps the other task', async () => {
    const { log, stack } = setUp({
      async checkDelete(this: Task) {
        if (this.name === 'b') throw new TrueupError('DELETE_REFUSED', 'It stays.');
      },
    });
    for (const options of [{ target: ['b'] }, { exclude: ['a'] }])
      expect(actions(await plan(stack(), options)).join()).to.match(/^create \S+\/b$/);
    await apply(stack());
    await destroy(stack());
    expect(log).to.eql(['+a', '+b', '-a']);
  });
});
