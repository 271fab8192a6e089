import { expect } from 'chai';
import { isHarmless } from '../../../src/diff/explain/disclosure.js';
import { findingsOf } from '../../../src/diff/explain/findings.js';
import { buildChanges, field, resource, t } from '../../../src/index.js';
import { define } from '../../support/define.js';

describe('explain, for a value that no plan shows,', () => {
  const [text, output] = [{ type: t.string }, { type: t.string, output: true }];
  const rows: [string, any, string, unknown, 'always' | 'with reveal' | 'never'][] = [
    ['a number', { type: t.integer }, 'port', 80, 'always'],
    ['a number that is named like a credential', { type: t.integer }, 'pin', 1234, 'never'],
    ['a line of text', text, 'note', 'hello', 'with reveal'],
    ['two lines of text', text, 'note', 'a\nb', 'never'],
    ['a long line of text', text, 'note', 'a'.repeat(201), 'never'],
    ['a resource', { type: t.resource }, 'body', resource.text('a'), 'never'],
    ['content that is found as text', { type: t.resource }, 'body', 'a', 'never'],
    ['a document that is found as text', { type: t.json }, 'body', '{}', 'never'],
    ['an output that is an identifier', output, 'arn', 'arn:aws:s3:::a', 'always'],
    ['an output that is a URL with a query', output, 'url', 'https://a/?sig=b', 'with reveal'],
  ];
  for (const [what, spec, path, value, when] of rows) {
    it(`shows ${what} ${when}`, () =>
      void expect([false, true].map((reveal) => isHarmless(spec, path, value, reveal))).to.eql([
        when === 'always',
        when !== 'never',
      ]));
  }

  const withheld = (spec, actual, expected) => {
    const changes = buildChanges<any>({ v: actual }, define({ v: spec }).of('x', { v: expected }));
    return findingsOf(changes as any, false).flatMap((finding) => finding.withheld);
  };

  it('withholds a declared setting', () =>
    void expect(withheld(field(t.string, { setting: true }), undefined, 'a')).to.eql(['expected']));

  it('withholds a found value that is equal only in canonical form', () => {
    const host = t.custom({ name: 'host', canonical: (url: string) => new URL(url).host });
    expect(withheld(host, 'https://user:pass@a', 'https://a')).to.eql(['actual']);
  });
});
