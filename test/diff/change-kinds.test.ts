import { expect } from 'chai';
import { findingsOf } from '../../src/diff/explain/findings.js';
import { ABSENT, buildChanges, field, output, t } from '../../src/index.js';
import { Thing } from '../support/cloud.js';
import { define } from '../support/define.js';

const diff = (spec, actual, expected, options?) =>
  buildChanges<any>({ v: actual }, define({ v: spec }).of('x', { v: expected }), options);

class Ref {
  constructor(
    public id?: string,
    public size = 1,
  ) {}
  compareWithId() {
    return this.id;
  }
}

describe('the kind of a change', () => {
  const tags = t.map(t.string, { merge: true });
  const login = t.object({ password: field(t.string, { writeOnly: 'turn' }), turn: t.integer });
  const rows: [string, any, unknown, unknown, object?][] = [
    ['missing', t.string, undefined, 'a'],
    ['differs', t.string, 'a', 'b'],
    ['content', t.resource, 'a', 'b'],
    ['reference', field(), new Ref('a'), new Ref('b')],
    ['unknown', t.string, 'a', output(Thing.of('other'), 'arn')],
    ['absent', t.string, 'a', ABSENT],
    ['undeclared', t.map(t.string), { a: '1' }, {}],
    ['released', tags, { a: '1' }, {}, { owned: ['v.a'] }],
    ['newMember', t.set(t.string), [], ['a']],
    ['oldMember', t.set(t.string), ['a'], []],
    ['shape', t.list(t.string), 'a', ['a']],
    ['noIds', field(), new Ref(undefined, 1), new Ref(undefined, 2)],
    ['writeOnly', login, { turn: 1 }, { password: 'p', turn: 2 }],
  ];
  for (const [kind, spec, actual, expected, options] of rows) {
    it(`can be ${kind}`, () =>
      void expect(diff(spec, actual, expected, options).fields[0].kind).to.equal(kind));
  }

  it('is left out of JSON', () =>
    void expect(JSON.stringify(diff(t.string, 'a', 'b'))).not.to.include('kind'));

  it('is kept in the findings of explain', () => {
    const [finding] = findingsOf(diff(t.set(t.string), [], ['a']) as any, false);
    expect(finding.kind).to.equal('newMember');
  });

  it('is missing where checkChanges gave the reason', () => {
    const changes = diff(tags, { a: '1', b: '1' }, { a: '2', b: '2' });
    changes.add({ path: 'v.a', reason: 'reworded' });
    changes.add({ path: 'v.c', reason: 'added' });
    expect(changes.fields.map(({ kind }) => kind)).to.eql([undefined, 'differs', undefined]);
  });
});

describe('changes.attribute', () => {
  const attributed = (path: string, setBy: string[]) => {
    const changes = diff(t.map(t.string), { a: '1', b: '1' }, { a: '2', b: '2' });
    changes.attribute(path as any, setBy);
    return changes.fields.map(({ setBy, reason, kind }) => [setBy, reason, kind]);
  };
  const untouched = [undefined, 'the values differ', 'differs'];

  it('sets setBy and the reason of the change at that path', () =>
    void expect(attributed('v.a', ['helm', 'kubectl'])).to.eql([
      [['helm', 'kubectl'], 'drift: set by helm and kubectl', undefined],
      untouched,
    ]));

  it('does nothing without names, or where no change has exactly that path', () => {
    for (const fields of [attributed('v.a', []), attributed('v', ['x']), attributed('v.c', ['x'])])
      expect(fields).to.eql([untouched, untouched]);
  });
});
