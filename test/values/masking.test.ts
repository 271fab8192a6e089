import { inspect } from 'node:util';
import { expect } from 'chai';
import { field, resource, secret, t } from '../../src/index.js';
import { schemaOf } from '../../src/model/task-type.js';
import { withoutSecrets } from '../../src/values/masking.js';
import { NO_RESOLVER, resolveExpected } from '../../src/values/resolve.js';
import type { Content } from '../../src/values/resource.js';
import { define } from '../support/define.js';
import { failure } from '../support/expect.js';

const SECRET = 's3cret';
const secretText = field(t.string, { secret: true });

describe('secrets in values', () => {
  function resolve(spec, v: unknown) {
    const Class = define({ v: spec });
    return resolveExpected(schemaOf(Class).table, Class.of('x', { v }), NO_RESOLVER);
  }

  const items = (k = t.string as any) => t.keyed('k', t.object({ k, p: t.string }));
  const paths: [string, any, unknown, string][] = [
    ['a map, at its key', t.map(t.string), { a: secret(SECRET) }, 'v.a'],
    ['a list, at the whole list', t.list(t.string), ['a', secret(SECRET)], 'v'],
    ['a keyed item, at its key', items(), [{ k: 'a', p: secret(SECRET) }], 'v[a].p'],
    ['the key of an item, at the whole list', items(), [{ k: secret(SECRET) }], 'v'],
    [
      'an item with a secret key, at the whole list',
      items(secretText),
      [{ k: SECRET, p: secret('p') }],
      'v',
    ],
  ];
  for (const [where, spec, value, path] of paths)
    it(`are marked in ${where}`, () =>
      void expect(resolve(spec, value).secretPaths).to.eql([path]));

  it('are collected from secret members, from secret(), and from what is made of it', () => {
    expect(resolve(t.object({ p: secretText }), { p: SECRET }).secrets).to.include(SECRET);
    const upper = secret(SECRET).map((text) => text.toUpperCase());
    expect(resolve(t.string, upper).secrets).to.include.members([SECRET, 'S3CRET']);
  });

  it('are collected as they were given, where their type parses them', () => {
    const text = `{"p": "${SECRET}"}`;
    expect(resolve(t.partialJson, secret(text)).secrets).to.include(text);
  });

  it('are replaced by masks at any depth', () => {
    for (const value of [secret(SECRET), { a: [secret(SECRET)] }])
      expect(JSON.stringify(withoutSecrets(resolve(field(), value)))).to.include('{"$":"secret"}');
  });

  it('make a lazy resource secret, also through another lazy resource', async () => {
    const lazy = resource.lazy(() => resource.lazy(() => secret(SECRET))) as Content;
    await lazy.load!(new AbortController().signal);
    expect(lazy.secret).to.equal(true);
  });

  const refused: [string, any, unknown][] = [
    ['a secret field', field(t.integer, { secret: true }), SECRET],
    ['a secret()', t.integer, secret(SECRET)],
    ['secret JSON', field(t.json, { secret: true }), SECRET],
    ['a function that fails', t.json, secret(SECRET).map((text) => JSON.parse(text))],
    ['a repeated secret key', items(secretText), [{ k: SECRET }, { k: SECRET }]],
    ['long text, which may be an unmarked one', t.integer, SECRET.repeat(20)],
  ];
  for (const [what, spec, value] of refused) {
    it(`stay out of the error about ${what}`, async () => {
      const error = await failure(() => resolve(spec, value), 'INVALID_VALUE');
      expect(inspect(error)).not.to.include(SECRET);
    });
  }

  it("stay out of the error that a custom type's own words would quote them in", async () => {
    const canonical = (value: string) => JSON.parse(value);
    const spec = field(t.custom({ name: 'mine', canonical }), { secret: true });
    expect(inspect(await failure(() => resolve(spec, SECRET), 'INVALID_VALUE'))).not.to.include(
      SECRET,
    );
  });

  for (const option of ['identity', 'id']) {
    it(`cannot be in an ${option} field, which is stored`, () =>
      failure(() => field({ [option]: true, secret: true }), 'INVALID_DEFINITION', 'inventory'));
  }
});
