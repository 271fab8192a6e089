import { expect } from 'chai';
import { ABSENT, apply, field, t } from '../../../src/index.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';

describe('endless reconciliation', () => {
  const pools = ['a', 'b', 'c', 'd', 'e'];

  /** Each read turns the list further, and none gives the declared order. */
  function shuffling(type) {
    let reads = 0;
    const Daemon = define(
      { pools: type },
      {
        async find() {
          const by = 1 + (reads++ % 4);
          return Daemon.world.has('d')
            ? { pools: [...pools.slice(by), ...pools.slice(0, by)] }
            : undefined;
        },
      },
    );
    return [Daemon, stackOf(Daemon.of('d', { pools }))];
  }

  it('makes one write in all for a shuffled t.set, whatever the clock says', async () => {
    const [Daemon, stack] = shuffling(t.set(t.string));
    await apply(stack);
    const { writes } = stack.inventory;
    const { now } = Date;
    try {
      Date.now = () => now() + 400 * 86_400_000;
      for (let i = 0; i < 3; i++) await apply(stack);
    } finally {
      Date.now = now;
    }
    expect([Daemon.writes, stack.inventory.writes]).to.deep.equal([1, writes]);
  });

  it('names t.set for a shuffled t.list', () =>
    failure(
      apply(shuffling(t.list(t.string))[1]),
      'NOT_CONVERGED',
      'same items in another order',
      't.set',
    ));

  it('names a revision that apply sets only when it is empty, after one write', async () => {
    let writes = 0;
    const Daemon = define({ revision: t.string }, { apply: async () => void writes++ });
    Daemon.world.set('d', { revision: 'r1' });
    await failure(
      apply(stackOf(Daemon.of('d', { revision: 'r2' }))),
      'NOT_CONVERGED',
      'revision is r1, not r2',
      'apply did not move revision',
    );
    expect(writes).to.equal(1);
  });

  const withExtras = (update: boolean) => {
    const Class = define(
      { size: t.integer, rule: t.string, tags: t.map(t.string, { merge: true }) },
      {
        async apply(_, { actual, merged }) {
          Class.writes++;
          if (!actual) Class.world.set('x', { ...merged, rule: 'all', tags: { a: '1', b: '2' } });
          else if (update) Class.world.set('x', merged);
        },
      },
    );
    return [Class, stackOf(Class.of('x', { size: 1, rule: ABSENT, tags: { a: ABSENT } }))] as const;
  };

  it('removes what a new object is given against its declaration, in the same run', async () => {
    const [Class, stack] = withExtras(true);
    expect((await apply(stack)).summary).to.include({ create: 1, update: 0 });
    expect(Class.world.get('x')).to.eql({ size: 1, tags: { b: '2' } });
  });

  it('tries that only once', async () => {
    const [Class, stack] = withExtras(false);
    await failure(apply(stack), 'NOT_CONVERGED', 'rule is all');
    expect(Class.writes).to.equal(2);
  });

  const rewrites: [string, unknown, unknown, string][] = [
    ['case', 'Blue', 'blue', 'equal but for case'],
    ['a DNS name', 'LB.a.com', 'lb.a.com.', 't.dnsName'],
    ['white space', 'x\n', 'x', 'equal but for white space'],
    ['JSON', '{"a": 1, "b": 2}', '{"b":2,"a":1}', 't.json'],
    ['type', 80, '80', 'find returned a string, and a number is declared'],
    ['a quantity', '0.5', '500m', 't.quantity'],
    ['a duration', '24h', '24h0m0s', 't.duration'],
    ['a duration in minutes', '1h', '60m', 't.duration'],
    ['an address', '2001:DB8::/32', '2001:db8:0::/32', 't.cidr'],
    ['a mode', '644', '0644', 't.fileMode'],
    ['a field that find never returns', 'x', undefined, 'mark it setting or writeOnly'],
    ['a value that the system chose', 'x', 'y', 'The system stored another value'],
  ];
  for (const [name, declared, stored, cure] of rewrites) {
    it(`diagnoses ${name}`, () => {
      const Class = define(
        { v: field() },
        { apply: async () => void Class.world.set('x', { v: stored }) },
      );
      return failure(apply(stackOf(Class.of('x', { v: declared }))), 'NOT_CONVERGED', cure);
    });
  }

  it('says so if find does not see what apply made', () =>
    failure(
      apply(stackOf(define({}, { apply: async () => {} }).of('x'))),
      'NOT_CONVERGED',
      'does not exist',
      'consistencyWindow',
    ));
});
