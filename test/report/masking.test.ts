import { expect } from 'chai';
import { apply, formatError, formatResult, secret, TrueupError } from '../../src/index.js';
import { stackOf } from '../support/define.js';

describe('text for people', () => {
  it("leaves out an error's cause, which may quote a secret", () => {
    const error = new TrueupError('TASK_FAILED', 'It failed.', { cause: new Error('s3cret') });
    expect(formatError(error)).to.equal('TASK_FAILED\n  It failed.');
  });

  it('masks a secret output', async () => {
    const stack = stackOf();
    stack.output('token', secret('s3cret'));
    expect(formatResult(await apply(stack))).to.match(/token +\(secret\)$/);
  });
});
