import { inspect } from 'node:util';
import { expect } from 'chai';
import {
  apply,
  explain,
  field,
  output,
  plan,
  resource,
  secret,
  t,
  TrueupError,
  TryAgainLater,
} from '../../../src/index.js';
import { Cloud, declarations, located, named, thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';

describe('a secret in text that trueup did not write', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const SECRET = 'correct "horse" battery';
  const holder = thing('holder', { password: SECRET });
  const expectMasked = (...things: unknown[]) => {
    const text = things.map((one) => inspect(one, { depth: 20 }) + JSON.stringify(one)).join();
    expect(text)
      .to.match(/secret/)
      .and.not.match(/horse/);
  };
  /** Applies a task with these hooks after one that has the secret, and gives all that the caller gets. */
  const applyWith = async (hooks, fields = {}, props = {}) => {
    const events: unknown[] = [];
    const stack = cloud.stack(declarations(define(fields, hooks))('x', props, { after: holder }));
    const outcome = await apply(stack, { onEvent: (event) => events.push(event) }).catch(
      (error) => error,
    );
    return [outcome, outcome.result, events];
  };
  const throwing = (error) => ({ apply: () => Promise.reject(error) });
  const errors: [string, unknown][] = [
    ['a hint', new TrueupError('INVALID_VALUE', 'No.', { hint: SECRET })],
    [
      'an inner error',
      new TrueupError('MULTIPLE_ERRORS', 'No.', {
        errors: [new TrueupError('INVALID_VALUE', SECRET)],
      }),
    ],
    ['the code of a cause', Object.assign(new Error('No'), { code: SECRET })],
    [
      'a cause that is no error',
      new TrueupError('INVALID_VALUE', 'No.', { cause: { [SECRET]: SECRET } }),
    ],
    ['JSON', new Error(JSON.stringify({ password: SECRET }))],
    ['a URL', new Error(`?password=${encodeURIComponent(SECRET)}`)],
  ];
  for (const [where, error] of errors) {
    it(`is masked in ${where}`, async () => expectMasked(...(await applyWith(throwing(error)))));
  }
  it('is masked inside longer base64, wherever it starts', async () => {
    for (const user of ['a', 'ab', 'abc']) {
      const header = btoa(`${user}:${SECRET}!`);
      const told = await applyWith(throwing(new Error(`Basic ${header}`)));
      expect(inspect(told, { depth: null }))
        .to.include('(secret)')
        .and.not.include(header.slice(8, 20));
    }
  });

  it('is masked as hex, without the white space around it, and as a number', async () => {
    const logged: unknown[] = [];
    const Pin = define(
      { pin: field(t.integer, { secret: true }), token: field(t.string, { secret: true }) },
      {
        find: async (ctx) =>
          ctx.log.info(`${Buffer.from(' padded ').toString('hex')}, padded.`, { pin: 4711 }),
      },
    );
    await plan(stackOf(Pin.of('p', { pin: 4711, token: ' padded ' })), {
      onEvent: (event) => event.type === 'log' && logged.push(event.message, event.meta),
    });
    expect(logged).to.eql(['(secret), (secret).', { pin: '(secret)' }]);
  });

  it('is masked in the reason for a retry, and for a wait', async () => {
    let [reads, polls] = [0, 0];
    const told = await applyWith({
      checkChanges: async () => reads++ || Promise.reject(new TryAgainLater(SECRET)),
      isReady: async () => polls++ > 0 || SECRET,
    });
    expect(told[2].map(({ type }) => type)).to.include.members(['retry', 'waiting']);
    expectMasked(...told);
  });

  it('is masked in the path, the reason and the author of a change', async () => {
    const Noisy = define(
      { a: t.integer, tags: t.map(t.string) },
      {
        async checkChanges(_, changes) {
          changes.add({ path: 'a', reason: SECRET });
          changes.attribute('a', [SECRET]);
        },
      },
    );
    Noisy.world.set('x', { a: 0, tags: { 'horse-battery-staple': '1' } });
    const preview = await plan(
      cloud.stack(
        holder,
        thing('second', { password: 'horse-battery-staple' }),
        declarations(Noisy)('x', { a: 1, tags: {} }),
      ),
    );
    expectMasked(preview, preview.serialize());
  });

  it('is masked in the values that an error quotes', async () => {
    cloud.plant({ label: 'a', zone: SECRET });
    expectMasked(
      await failure(
        plan(cloud.stack(named('a', { zone: 'z' }, { after: holder }))),
        'IMMUTABLE_FIELD',
      ),
    );
  });

  it('is masked in a notice or an error from before the run knew it', async () => {
    const Early = define({}, { find: async (ctx) => ctx.notice(SECRET) });
    const Broken = define({}, { find: () => Promise.reject(new Error(SECRET)) });
    const last = thing('holder', { password: SECRET }, { after: thing('b', { peer: thing('a') }) });
    expectMasked((await plan(cloud.stack(declarations(Early)('x'), last))).notices);
    for (const run of [plan, apply])
      expectMasked(await failure(run(cloud.stack(declarations(Broken)('x'), last)), 'TASK_FAILED'));
  });

  it('is masked in an error of the whole run', async () => {
    for (const run of [plan, apply]) {
      cloud = new Cloud();
      await apply(cloud.stack(named('horse-battery-staple')));
      const stack = cloud.stack(thing('a', { password: 'horse-battery-staple' }));
      expectMasked(await failure(run(stack, { prune: true, maxDeletes: 0 }), 'TOO_MANY_DELETES'));
    }
  });
  const echo = () => Promise.reject(new Error(SECRET));
  const sources: [string, object, object, object][] = [
    [
      'find returns it',
      { find: async () => ({ v: SECRET }), checkChanges: echo },
      { v: field(t.string, { secret: true }) },
      {},
    ],
    [
      'it is what a secret overwrites',
      { find: async () => ({ v: SECRET }), apply: echo },
      { v: t.string },
      { v: secret('another') },
    ],
    [
      'a lazy resource gives it',
      { find: echo },
      { v: t.resource },
      { v: resource.lazy(() => secret(SECRET)) },
    ],
    [
      'a resource in a secret field gives it',
      { find: echo },
      { v: field(t.resource, { secret: true }) },
      { v: resource.lazy(() => SECRET) },
    ],
    [
      'apply returns it',
      {
        apply: async () => ({ v: SECRET }),
        find: async (ctx) => (ctx.phase === 'verify' ? echo() : undefined),
      },
      { v: field(t.string, { secret: true, output: true }) },
      {},
    ],
  ];
  for (const [how, hooks, fields, props] of sources) {
    it(`is known once ${how}`, () =>
      failure(apply(stackOf(define(fields, hooks).of('x', props))), 'TASK_FAILED', '(secret)'));
  }
  it('stays masked in an output that only apply returns, and behind a reference', async () => {
    const Key = define(
      { token: field(t.string, { output: true }) },
      { apply: async () => (Key.world.set('k', {}), { token: secret('x7') }) },
    );
    let printed;
    const User = define(
      { key: t.ref(() => Key) },
      {
        async apply(this: any, _, changes) {
          printed = JSON.stringify(this.key);
          User.world.set('u', changes.merged);
        },
      },
    );
    const key = Key.of('k');
    const result = await apply(stackOf(key, User.of('u', { key })));
    expect(JSON.stringify(result.get(key)) + printed)
      .to.include('secret')
      .and.not.include('x7');
  });

  it('leaves no digest in a saved plan where an unmarked field repeats it', async () => {
    const saved = async (password) =>
      (await plan(cloud.stack(thing('a', { password, value: `db://${password}` })))).serialize();
    expect(await saved('first-password')).to.equal(await saved('second-password'));
  });

  it('stays masked for as long as it is in the object, although no longer declared', async () => {
    await apply(cloud.stack(named('a', { value: secret('x7') })));
    await apply(cloud.stack(named('a', { tags: { a: '1' } })));
    const { steps } = await plan(cloud.stack(named('a', { value: 'plain' })));
    expect(steps[0].changes[0].actual).to.eql({ $: 'secret' });
  });

  it('is masked in the plan and the outputs of a task for another part of its object', async () => {
    cloud.locate = (name) => (name === 'part' ? '/file#part' : '/file');
    await apply(cloud.stack(located('part', { password: 'x7' })));
    cloud.plant({ label: 'file', value: 'has x7', zone: 'has x7' });
    const file = located('file', { value: 'plain' });
    const result = await apply(cloud.stack((s) => s.output('zone', output(file(s), 'zone'))));
    expect(JSON.stringify(result)).to.include('secret').and.not.include('x7');
  });

  it('is masked in the reason why an output has no value, and in the error of an explanation', async () => {
    const broken = (s) =>
      s.output(
        'o',
        output(holder(s), 'id').map(() => expect.fail(SECRET)),
      );
    expectMasked((await apply(cloud.stack(broken))).outputs);
    await apply(cloud.stack(named('horse-battery-staple')));
    const stack = cloud.stack(thing('a', { password: 'horse-battery-staple' }));
    expectMasked((await explain(stack, 'a', { prune: true, maxDeletes: 0 })).error);
  });
});
