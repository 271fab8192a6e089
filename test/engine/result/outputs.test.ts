import { inspect } from 'node:util';
import { expect } from 'chai';
import {
  ABSENT,
  apply,
  destroy,
  formatResult,
  interpolate,
  output,
  plan,
  secret,
} from '../../../src/index.js';
import { Cloud, cloudError, Thing } from '../../support/cloud.js';

describe('named outputs', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  it('are resolved after an apply, also one that changes nothing, and not after a destroy', async () => {
    const stack = cloud.stack((made) => {
      const db = made.add(Thing, 'db', {});
      made.output('db', db);
      made.output('all', { arn: db.arn, ports: [1, 2], tls: false });
    });
    const expected = { db: 'id-1', all: { arn: 'arn:id-1', ports: [1, 2], tls: false } };
    for (const result of [await apply(stack), await apply(stack)]) {
      expect(JSON.parse(JSON.stringify(result)).outputs).to.deep.equal(expected);
      expect([result.output('db'), result.output('all')]).to.deep.equal(Object.values(expected));
      expect(formatResult(result)).to.include(
        '\n\nOutputs:\n  db   id-1\n  all  { arn: "arn:id-1"',
      );
      expect(() => result.output('bd')).to.throw('Did you mean db?');
    }
    expect((await destroy(stack)).outputs).to.deep.equal({});
  });

  it('mask secrets in all printing, and give them to a script that asks', async () => {
    const result = await apply(
      cloud.stack((stack) => {
        const db = stack.add(Thing, 'db', { password: 'hunter2hunter2' });
        stack.output('url', interpolate`db://me:${output(db, 'password')}@host`);
        stack.output('login', { user: 'me', pin: secret('4711') });
        stack.output('unmarked', 'copy of hunter2hunter2, and of swordfish99');
        stack.output('early', 'swordfish99');
        stack.output('late', secret('swordfish99'));
        stack.output(
          'broken',
          secret('4711').map((pin) => JSON.parse(`{${pin}`)),
        );
      }),
    );
    const printed =
      JSON.stringify(result) + inspect(result, { depth: null }) + formatResult(result);
    expect(printed).not.to.match(/hunter2|4711|swordfish/);
    expect(result.outputs.login).to.deep.equal({ pin: { $: 'secret' }, user: 'me' });
    expect(result.output('url')).to.equal('db://me:hunter2hunter2@host');
  });

  it('say why one has no value, and keep the others', async () => {
    const stack = cloud.stack((made) => {
      const [good, bad, other] = ['good', 'bad', 'other'].map((name) => made.add(Thing, name, {}));
      const tasks = {
        good,
        bad,
        other,
        next: made.add(Thing, 'next', { peer: bad }),
        gone: made.add(Thing, 'gone', {}, { absent: true }),
      };
      for (const [name, task] of Object.entries(tasks)) made.output(name, task.arn);
      made.output('unset', output(good, 'zone'));
    });
    cloud.before = (operation, name) => {
      if (operation === 'create' && name === 'bad') throw cloudError('Broken');
    };
    const { result } = await apply(stack, { exclude: 'other' }).catch((error) => error);
    const unavailable = (reason: string) => ({ $: 'unavailable', reason });
    expect(result.outputs).to.deep.include({
      good: 'arn:id-1',
      bad: unavailable('test.Thing/bad failed'),
      other: unavailable('test.Thing/other was left out of this run'),
      next: unavailable('test.Thing/next was not applied'),
      gone: unavailable('test.Thing/gone is declared absent'),
    });
    expect(formatResult(result)).to.match(
      /unset +\(unavailable: it needs zone of test.Thing\/good/,
    );
    expect(() => result.output('bad')).to.throw('has no value: test.Thing/bad failed');
  });

  it('refuse a bad name or value, and a task outside the stack, before anything is written', async () => {
    const stack = cloud.stack((made) => made.output('a', 1));
    expect(() => stack.output('a', 2)).to.throw(/already an output a, at .*outputs.test.ts:\d+/);
    expect(() => stack.output('a b', 2)).to.throw('cannot name an output');
    expect(() => stack.output('b', undefined)).to.throw("output(task, 'field')");
    for (const value of [() => 1, Promise.resolve(1), { a: ABSENT }, cloud])
      expect(() => stack.output('b', value)).to.throw('cannot be reported');
    stack.output('b', [Thing.of('stray').arn]);
    expect(await plan(stack).catch((error) => error)).to.include({ code: 'NOT_IN_STACK' });
  });
});
