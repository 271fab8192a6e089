import { inspect } from 'node:util';
import { expect } from 'chai';
import {
  ABSENT,
  apply,
  buildChanges,
  field,
  formatError,
  formatPlan,
  interpolate,
  output,
  plan,
  resource,
  secret,
  t,
} from '../../../src/index.js';
import { Cloud, Named, Thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';

const [OLD, NEW] = ['old-s3cret-value', 'new-s3cret-value'];

function expectNoSecret(...things: unknown[]) {
  const text = things
    .map((thing) => inspect(thing, { depth: 20 }) + JSON.stringify(thing))
    .join('\n');
  for (const value of [OLD, NEW]) {
    for (const form of [value, btoa(value), Buffer.from(value).toString('hex')])
      expect(text).not.to.include(form);
  }
}

describe('a secret', () => {
  const hidden = field(t.string, { secret: true });
  const item = t.object({ k: t.string, v: t.string });
  const rows: [string, any, unknown, unknown][] = [
    ['in a secret field', hidden, OLD, NEW],
    ['that is removed', hidden, OLD, ABSENT],
    ['marked by secret()', t.string, OLD, secret(NEW)],
    ['that is transformed', t.string, OLD, secret(NEW).map((text) => text.trim())],
    ['in interpolated text', t.resource, `a=${OLD}\n`, interpolate`a=${secret(NEW)}\n`],
    ['in a resource', t.resource, OLD, resource.text(secret(NEW))],
    ['in a lazy resource', t.resource, OLD, resource.lazy(() => secret(NEW))],
    ['that find marks', t.string, secret(OLD), 'plain'],
    ['in a map', t.map(t.string), { a: OLD }, { a: secret(NEW) }],
    ['as the key of a secret value', field(), { [OLD]: 1 }, secret({ [NEW]: 1 })],
    ['in a list whose items move', t.list(t.string), ['a', OLD], [secret(NEW), 'a']],
    ['in a set', t.set(t.string), [OLD], [secret(NEW)]],
    ['in a member of a set', t.set(t.object({ p: hidden })), [{ p: OLD }], [{ p: NEW }]],
    ['in a keyed list', t.keyed('k', item), [{ k: 'a', v: OLD }], [{ k: 'a', v: secret(NEW) }]],
    ['as the key of a keyed list', t.keyed('k', item), [{ k: OLD }], [{ k: secret(NEW) }]],
    ['as a key field', t.keyed('k', t.object({ k: hidden })), [{ k: OLD }], [{ k: NEW }]],
    [
      'in an item that is removed',
      t.keyed('k', t.object({ k: t.string, p: hidden })),
      [{ k: 'a', p: OLD }],
      [],
    ],
    ['in JSON', t.json, `{"p":"${OLD}"}`, { p: secret(NEW) }],
    ['in partial JSON', t.partialJson, { env: [{ v: OLD }] }, { env: [{ v: secret(NEW) }] }],
    ['where another kind of value is found', t.object({ p: hidden }), `{"p":"${OLD}"}`, { p: NEW }],
  ];
  for (const [name, type, actual, expected] of rows) {
    it(`${name} is a change, and shows nowhere`, async () => {
      const Class = define({ v: type });
      Class.world.set('x', { v: actual });
      const task = Class.of('x', { v: expected });
      const [stack, events] = [stackOf(task), [] as unknown[]];
      const preview = await plan(stack);
      const result = await apply(preview, { onEvent: (event) => events.push(event) });
      expect(result.summary.update).to.equal(1);
      expectNoSecret(
        inspect(task),
        preview,
        formatPlan(preview),
        preview.serialize(),
        result,
        result.get(task),
        events,
        stack.inventory,
      );
      if (!name.includes('lazy')) expectNoSecret(buildChanges<any>({ v: actual }, task));
    });
  }

  it('leaves the keys of a secret map, and its neighbours, in sight', () => {
    const Class = define({ data: field(t.map(t.string), { secret: true }), env: t.map(t.string) });
    const { fields } = buildChanges<any>(
      {},
      Class.of('x', { data: { key: NEW }, env: { a: 'plain', b: secret(NEW) } }),
    );
    expect(fields.map(({ path, expected }) => `${path} ${expected}`)).to.deep.equal([
      'data.key (secret)',
      'env.a plain',
      'env.b (secret)',
    ]);
  });

  it('reaches the task as it is, and the driver through result.get', async () => {
    const cloud = new Cloud();
    const stack = cloud.stack();
    const thing = stack.add(Thing, 'a', { value: secret(NEW) });
    expect([(await apply(stack)).get(thing)?.value, cloud.named('a').value]).to.deep.equal([
      NEW,
      NEW,
    ]);
  });

  it('follows an output into another task, even while it is unknown', async () => {
    const [cloud, Config] = [new Cloud(), define({ text: t.resource })];
    const stack = (password) =>
      cloud.stack((s) => {
        const encoded = output(s.add(Thing, 'db', { password }), 'password').map((text) =>
          [...text].reverse().join(''),
        );
        s.add(Config.of('c', { text: interpolate`password=${encoded}\n` }));
      });
    await apply(stack(OLD));
    const preview = await plan(stack(NEW));
    expect(preview.steps[0].changes[0]).to.deep.include({
      actual: { $: 'secret' },
      expected: { $: 'unknown' },
    });
    expect((await apply(preview)).steps[0].changes[0]).to.deep.include({
      expected: { $: 'secret' },
    });
  });

  it('stays one when it is passed straight from a secret field, however short it is', async () => {
    const stack = new Cloud().stack((s) =>
      s.add(Thing, 'b', { value: s.add(Thing, 'a', { password: 'x7' }).password }),
    );
    stack.add(Thing, 'a', { password: 'x7' });
    expect(formatPlan(await plan(stack))).to.match(/value +\(secret\)/);
  });

  it('is masked line by line in messages, without hiding the same line elsewhere in a plan', async () => {
    const Class = define(
      { v: t.resource },
      { apply: () => Promise.reject(new Error('bad line: export PW=abc (')) },
    );
    const stack = stackOf(
      Class.of('x', { v: secret('[section one]\nexport PW=abc (\n') }),
      define({ v: t.resource }).of('y', { v: '[section one]\n' }),
    );
    expect(formatPlan(await plan(stack))).to.include('+[section one]');
    await failure(apply(stack), 'TASK_FAILED', 'bad line: (secret)');
  });

  it('stays masked in the run that takes it out', async () => {
    const cloud = new Cloud();
    const stack = (value, tags) => cloud.stack((s) => s.add(Thing, 'a', { value, tags }));
    await apply(stack(secret(OLD), { token: secret(NEW) }));
    expectNoSecret(await plan(stack('plain', {})), await apply(stack('plain', {})));
    expect((await plan(stack('other', {}))).steps[0].changes[0]).to.include({
      actual: 'plain',
      expected: 'other',
    });
  });

  it('is masked where a system echoes it', async () => {
    const cloud = new Cloud();
    const events: unknown[] = [];
    const basic = btoa(`admin:${NEW}`);
    cloud.plant({ label: 'a', password: OLD, value: `db://${OLD}@host` });
    cloud.before = (operation, _, ctx) => {
      if (operation !== 'update') return;
      ctx.log.info(`sending ${NEW}`, {
        body: { password: NEW },
        raw: Buffer.from(NEW),
        error: new Error(NEW),
      });
      ctx.notice(`was ${btoa(OLD)}`);
      throw Object.assign(new Error(`${NEW} is like ${OLD}; Basic ${basic}`), {
        request: { password: NEW },
      });
    };
    const stack = cloud.stack((s) =>
      s.add(Named, 'a', { label: 'a', password: NEW, value: 'plain' }),
    );
    const error = await failure(
      apply(stack, { onEvent: (event) => events.push(event) }),
      'TASK_FAILED',
      '(secret) is like (secret)',
    );
    expectNoSecret(error, error.result, formatError(error), events);
    expect(error.message).not.to.include(basic.slice(10, 26));
  });

  it('is kept out of the errors about it', async () => {
    const Class = define(
      {
        n: t.integer,
        q: field(t.quantity, { secret: true }),
        fixed: field({ immutable: true, secret: true }),
        who: field({ identity: true }),
      },
      { apply: async () => {} },
    );
    Class.world.set('x', { fixed: OLD, q: OLD });
    const run = (props) => apply(stackOf(Class.of('x', props)));
    expectNoSecret(
      await failure(() => run({ q: NEW }), 'INVALID_VALUE', 'q must be a quantity'),
      await failure(run({ n: secret(NEW) }), 'INVALID_VALUE', 'n must be a whole number'),
      await failure(
        run({ n: secret(NEW).map((text) => JSON.parse(text)) }),
        'INVALID_VALUE',
        'withheld',
      ),
      await failure(run({ fixed: NEW }), 'IMMUTABLE_FIELD', 'from (secret) to (secret)'),
      await failure(run({ q: 1 }), 'NOT_CONVERGED', 'q is (secret)'),
      await failure(run({ who: secret(NEW) }), 'INVALID_VALUE', 'cannot be a secret'),
      await failure(() => `${secret(NEW)}`, 'OUTPUT_COERCED'),
    );
    await failure(() => secret(undefined), 'INVALID_VALUE', 'environment variable');
  });

  it('leaves nothing in a saved plan that depends on it', async () => {
    const Class = define({ a: t.resource, b: field({ secret: true, setting: true }), c: t.json });
    const saved = async (value) =>
      (
        await plan(
          stackOf(
            Class.of('x', { a: secret(Buffer.from([0, value])), b: value, c: [secret(value)] }),
          ),
        )
      ).serialize();
    expect(await saved(1)).to.equal(await saved(2));
  });
});
