import { inspect } from 'node:util';
import { expect } from 'chai';
import {
  apply,
  field,
  formatPlan,
  interpolate,
  output,
  plan,
  resource,
  secret,
  t,
} from '../../src/index.js';
import { joined } from '../../src/values/output.js';
import { File } from '../../tasks/host/index.js';
import { define, stackOf } from '../support/define.js';
import { failure } from '../support/expect.js';
import { converge, scratchHost } from '../support/host.js';

describe('a resource that is put into text', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const stackWith = (contents, use) =>
    host.stack((s) =>
      s.add(File, '/b', { contents: use(output(s.add(File, '/a', { contents }), 'contents')) }),
    );

  const uses: Record<string, (contents) => unknown> = {
    'a template': (contents) => contents.map((x) => `PW=${x}`),
    'a sum': (contents) => contents.map((x) => 'PW=' + x),
    JSON: (contents) => contents.map((x) => `PW=${JSON.parse(JSON.stringify({ x })).x}`),
    interpolate: (contents) => interpolate`PW=${contents}`,
    $join: (contents) => joined(['PW=', ''], [contents]),
  };
  for (const [name, use] of Object.entries(uses)) {
    it(`gives its text in ${name}`, async () => {
      // Long enough that a run lets go of the bytes once it has compared them.
      const text = 'é'.repeat(5000);
      await converge(stackWith(text, use));
      expect(host.read('b')).to.equal(`PW=${text}`);
    });

    it(`stays a secret in ${name}`, async () => {
      for (const make of [secret, (text) => resource.lazy(() => secret(text))]) {
        host = scratchHost();
        const stack = stackWith(make('x7'), use);
        const result = await apply(stack);
        expect([host.read('b'), host.mode('b')]).to.eql(['PW=x7', '600']);
        host.put('b', 'other');
        const tasks = stack.tasks.map((task) => result.get(task));
        expect(formatPlan(await plan(stack)) + JSON.stringify([result, tasks])).not.to.include(
          'x7',
        );
      }
    });
  }

  it('is an error if it is large, binary or not read yet', async () => {
    for (const [contents, why] of [
      ['x'.repeat(300_000), '256 KiB'],
      [Buffer.from([0xff]), 'UTF-8'],
    ] as const)
      await failure(apply(stackWith(contents, uses['a template'])), 'OUTPUT_COERCED', why);
    await failure(() => `${resource.lazy(() => 'x')}`, 'OUTPUT_COERCED', 'resource.lazy');
  });

  it('is still read anew by each run', async () => {
    const source = resource.file(host.at('source'));
    const stack = host.stack((s) => s.add(File, '/b', { contents: interpolate`PW=${source}` }));
    for (const text of ['one', 'two']) {
      host.put('source', text);
      expect(`${source}`).to.equal(text);
      await apply(stack);
      expect(host.read('b')).to.equal(`PW=${text}`);
    }
  });

  it('is not read when its task is printed', () => {
    const task = File.of('/a', { contents: resource.file('/no/such/file') });
    expect(JSON.stringify(task)).to.include('"contents":{"$":"resource"}');
    expect(inspect(task)).to.include('<resource>');
  });
});

describe('a function of an output', () => {
  const Text = define({ v: t.string });
  const run = (v) => apply(stackOf(Text.of('x', { v })));

  it('cannot put an object or a promise into text', async () => {
    await failure(run(secret({ a: 1 }).map((x) => `${x}`)), 'OUTPUT_COERCED', 'computes v');
    await failure(run(secret(resource.text('a')).map((x) => `${x.text()}`)), 'OUTPUT_COERCED');
  });

  it('can pass on text that only looks like one', async () => {
    await run(secret(resource.text('[object Object]')).map((x) => `is ${x}`));
    expect(Text.world.get('x').v).to.equal('is [object Object]');
  });
});

describe('a key inside a secret', () => {
  const KEY = 'k3y';
  const broken = secret('x').map(() => expect.fail());
  const cyclic: any = {};
  cyclic[KEY] = { [KEY]: cyclic };
  const rows: [string, any, unknown][] = [
    ['an invalid entry', t.map(t.integer), secret({ [KEY]: 'a' })],
    ['an inner map', t.map(t.map(t.integer)), { open: secret({ [KEY]: 'a' }) }],
    ['parsed text', t.map(t.integer), secret(`{"${KEY}":"a"}`).map((text) => JSON.parse(text))],
    ['a function that fails', t.map(t.string), secret({ [KEY]: broken })],
    ['a value that contains itself', field(), secret('x').map(() => cyclic)],
    ['a secret document', field(t.partialJson, { secret: true }), { [KEY]: () => 1 }],
  ];
  for (const [name, type, v] of rows) {
    it(`is not in the error about ${name}`, async () => {
      const run = () => plan(stackOf(define({ v: type }).of('x', { v })));
      expect((await failure(run, 'INVALID_VALUE')).message).not.to.include(KEY);
    });
  }

  it('is named when only its value is a secret', async () => {
    const task = define({ v: t.map(t.integer) }).of('x', { v: { open: secret('a') } });
    await failure(plan(stackOf(task)), 'INVALID_VALUE', 'v.open must be');
  });
});
