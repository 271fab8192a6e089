import { inspect } from 'node:util';
import { expect } from 'chai';
import { resolveTask, sidesOf } from '../../src/diff/build-changes.js';
import { Changes } from '../../src/diff/change-set.js';
import { diagnose } from '../../src/diff/explain/diagnose.js';
import { findingsOf } from '../../src/diff/explain/findings.js';
import { expectedForm } from '../../src/diff/leaves.js';
import { managedPaths } from '../../src/diff/managed-paths.js';
import {
  ABSENT,
  buildChanges,
  field,
  fingerprint,
  output,
  resource,
  secret,
  t,
} from '../../src/index.js';
import { schemaOf } from '../../src/model/task-type.js';
import type { Content } from '../../src/values/resource.js';
import { Thing } from '../support/cloud.js';
import { define } from '../support/define.js';
import { failure } from '../support/expect.js';

const [OLD, NEW] = ['old-s3cret', 'new-s3cret'];
const asSecret = (type) => field(type, { secret: true });
const diff = (spec, actual, expected) =>
  buildChanges<any>({ v: actual }, define({ v: spec }).of('x', { v: expected })) as any;
const expectNoSecret = (thing: unknown) =>
  expect(inspect(thing, { depth: 9 }) + JSON.stringify(thing)).not.to.include('s3cret');

async function lazySecret(text: string) {
  const content = resource.lazy(() => secret(text)) as Content;
  await content.load!(new AbortController().signal);
  return content;
}

describe('secrets in a diff', () => {
  const login = t.object({ user: t.string, password: asSecret(t.string) });
  const items = t.keyed('k', t.object({ k: t.string, p: t.string }));

  const rows: [string, any, unknown, unknown][] = [
    ['a value of a secret map', asSecret(t.map(t.string)), { a: OLD }, {}],
    ['a member of a secret object', asSecret(t.object({ p: t.string })), { p: OLD }, { p: NEW }],
    ['a key of a secret document', asSecret(t.json), { [OLD]: 1 }, { [NEW]: 1 }],
    ['a key of a map in secret()', t.map(t.string), { [OLD]: 'a' }, secret({ [NEW]: 'a' })],
    ['a map that is found as text', t.map(t.string), OLD, { a: secret(NEW) }],
    ['a member of a list that is removed', t.list(login), [{ password: OLD }], ABSENT],
    [
      'an item whose key is not known yet',
      items,
      [{ k: 'a', p: secret(OLD) }],
      [{ k: output(Thing.of('other'), 'arn'), p: OLD }],
    ],
  ];
  for (const [what, spec, actual, expected] of rows) {
    it(`are masked in ${what}`, () => {
      const changes = diff(spec, actual, expected);
      expect(changes.changed).to.equal(true);
      expectNoSecret(changes);
    });
  }

  it('mask the whole of a secret map that is removed, and of a list with secret keys', () => {
    const bySecret = t.keyed('k', t.object({ k: asSecret(t.string), p: t.string }));
    for (const changes of [
      diff(asSecret(t.map(t.string)), { a: OLD }, ABSENT),
      diff(bySecret, [{ k: OLD, p: 'a' }], []),
    ])
      expect(inspect(changes.fields[0].actual)).to.equal('<secret>');
  });

  it('are one change, however many of their keys differ', () =>
    void expect(diff(asSecret(t.json), { a: 1, b: 1 }, { a: 2, b: 2 }).fields).to.have.length(1));

  it('are found by isSecret at, above and below a path', () => {
    const spec = t.object({ login, doc: asSecret(t.json), env: field(), port: t.integer });
    const changes = diff(spec, {}, { env: { token: secret({ a: NEW }), plain: 'a' } });
    const paths = ['v.login', 'v.doc.a', 'v.env', 'v.env.token', 'v.env.token.a'];
    const all = [...paths, 'v.login.user', 'v.env.plain', 'v.port'];
    expect(all.filter((path) => changes.isSecret(path))).to.eql(paths);
  });

  it('are masked in a change that checkChanges adds', () => {
    const [added, replaced] = [1, 2].map(() => diff(asSecret(t.string), OLD, OLD));
    added.add({ path: 'v', reason: 'expired', actual: OLD, expected: NEW });
    replaced.demandReplacement('v');
    const nested = diff(login, { user: 'a', password: OLD }, { user: 'a', password: OLD });
    nested.demandReplacement('v');
    for (const changes of [added, replaced, nested]) {
      expect(changes.fields).to.have.length(1);
      expectNoSecret(changes);
    }
  });

  it('are not stored as managed paths', () => {
    const Class = define({ v: t.map(t.string, { merge: true }) });
    const resolved = resolveTask(Class.of('x', { v: secret({ [NEW]: 'a' }) }));
    expect(managedPaths(schemaOf(Class).table, resolved, undefined)).to.eql(['v']);
  });

  it('stay out of the error about a repeated key', async () => {
    const found = [{ k: OLD }, { k: OLD }];
    expectNoSecret(await failure(() => diff(asSecret(items), found, []), 'INVALID_VALUE'));
  });

  it('stay out of the error about a value that its type refuses', async () => {
    const type = t.custom({ name: 'mine', canonical: (text: string) => JSON.parse(text) });
    const where = { path: 'v', masked: true };
    expectNoSecret(await failure(() => expectedForm(type, NEW, where), 'INVALID_VALUE'));
  });

  it('stay out of the cures for a task that does not converge', () => {
    const reordered = diff(asSecret(t.partialJson), { [NEW]: [1, 2] }, { [NEW]: [2, 1] });
    const missing = diff(asSecret(t.json), {}, { [NEW]: 1 });
    const cures = [reordered, missing].flatMap((changes) => diagnose(changes, changes));
    expect(cures.join('\n')).to.match(/another order[^]*did not return/);
    expectNoSecret(cures);
  });

  it('stay out of the findings of explain when they are keys', () => {
    const findings = findingsOf(diff(asSecret(t.partialJson), { [NEW]: 1 }, { [NEW]: 1 }), true);
    expect(findings.map(({ path }) => path)).to.eql(['v']);
  });

  it('do not move a fingerprint when they are members of an object', () => {
    const Class = define({ v: login });
    const [one, other] = [OLD, NEW].map((password) => Class.of('x', { v: { password } }));
    expect(fingerprint(one)).to.equal(fingerprint(other));
  });

  describe('that a lazy resource produces', () => {
    const Class = define({ v: t.resource });

    /** A diff whose secret paths were collected before the resource was loaded. */
    function lateDiff(actual: unknown, expected: unknown) {
      const sides = {
        table: schemaOf(Class).table,
        actual: { v: actual },
        expected: { v: expected },
      };
      return new Changes({}, () => ({ ...sides, pathRules: {} }));
    }

    it('mask both sides, whichever has the secret', async () => {
      for (const changes of [
        lateDiff(OLD, await lazySecret(NEW)),
        lateDiff(await lazySecret(OLD), resource.text(NEW)),
      ]) {
        expect(changes.changed).to.equal(true);
        expectNoSecret(changes);
      }
    });

    it('mask both sides in the findings of explain', async () => {
      const [{ actual, expected }] = findingsOf(lateDiff(NEW, await lazySecret(NEW)), true);
      expect(inspect([actual, expected])).to.equal('[ <secret>, <secret> ]');
    });

    it('are masked in a replacement that checkChanges demands', async () => {
      const changes = lateDiff(await lazySecret(OLD), await lazySecret(OLD));
      changes.demandReplacement('v');
      expect(changes.fields).to.have.length(1);
      expectNoSecret(changes);
    });

    it('mark their field', async () => {
      const resolved = resolveTask(Class.of('x', { v: await lazySecret(NEW) }));
      const { pathRules: guides } = sidesOf(schemaOf(Class).table, undefined, resolved);
      expect(guides.secret?.child('v')?.marked).to.equal(true);
    });

    it('do not move a fingerprint', async () => {
      const of = async (text: string) => fingerprint(Class.of('x', { v: await lazySecret(text) }));
      expect(await of(OLD)).to.equal(await of(NEW));
    });
  });
});
