import { expect } from 'chai';
import { field, t } from '../../src/index.js';
import { refusal } from '../../src/values/refusal.js';
import { define } from '../support/define.js';
import { failure } from '../support/expect.js';

describe('the message for a refused value', () => {
  const detail = async (spec, v: unknown) =>
    (await failure(() => define({ v: spec }).of('x', { v }), 'INVALID_VALUE')).detail;
  const throwing = (error: Error) => () => {
    throw error;
  };
  const custom = (message: string) =>
    t.custom({ name: 'mine', canonical: throwing(new Error(message)) });

  it("puts a built-in type's refusal after the path, however it is worded", async () => {
    const type = { ...t.cidr, canonical: throwing(refusal('needs a prefix')) };
    expect(await detail(type, 'a')).to.equal('v needs a prefix; got "a".');
  });

  it("puts a custom type's requirement after the path", async () => {
    expect(await detail(custom('must be even.'), 1)).to.equal('v must be even; got 1.');
    expect(await detail(custom('cannot be odd'), 1)).to.equal('v cannot be odd; got 1.');
    expect(await detail(field(custom('must be even'), { secret: true }), 1)).to.equal(
      'v must be even.',
    );
  });

  it('quotes any other error of a custom type, unless the value is a secret', async () => {
    expect(await detail(custom('1 is odd'), 1)).to.equal('v is not valid: 1 is odd; got 1.');
    expect(await detail(field(custom('1 is odd'), { secret: true }), 1)).to.equal(
      'v is not valid.',
    );
  });

  it('suggests a choice of an enum only for a near miss', async () => {
    const type = t.enum(['tcp', 'udp']);
    const choices = 'v must be one of "tcp", "udp"';
    expect(await detail(type, 'tpc')).to.equal(`${choices} (did you mean tcp?); got "tpc".`);
    expect(await detail(type, 'carrier')).to.equal(`${choices}; got "carrier".`);
  });
});
