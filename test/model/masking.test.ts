import { inspect } from 'node:util';
import { expect } from 'chai';
import { field, plan, secret, t } from '../../src/index.js';
import { Cloud } from '../support/cloud.js';
import { define, stackOf } from '../support/define.js';

const SECRET = 's3cret';

describe('printing', () => {
  it('a task masks a field that has a secret member', () => {
    const Class = define({ v: t.list(t.object({ p: field(t.string, { secret: true }) })) });
    expect(inspect(Class.of('x', { v: [{ p: SECRET }] }), { depth: 9 })).not.to.include(SECRET);
  });

  it('a value taken from a secret map shows a secret', () => {
    const Class = define({ v: field(t.map(t.string), { secret: true }) });
    expect(inspect(Class.of('x', { v: { a: SECRET } }).v.a)).to.equal('<secret>');
  });

  it('the copy that hooks run on masks what was given as secret()', async () => {
    let printed = '';
    const hooks = {
      async find() {
        printed = JSON.stringify(this);
      },
    };
    await plan(stackOf(define({ v: t.string }, hooks).of('x', { v: secret(SECRET) })));
    expect(printed).to.equal('{"name":"x","v":{"$":"secret"}}');
  });

  it('a connection shows none of its options', () => {
    const connection = new Cloud({ token: SECRET } as any);
    expect(inspect(connection, { showHidden: true })).not.to.include(SECRET);
  });
});
