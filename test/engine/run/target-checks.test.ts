import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { Cloud, cloudError, declarations, thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { failure } from '../../support/expect.js';

describe('asking a connection for its target', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  it('is tried again after an error that passes', async () => {
    let tries = 0;
    cloud.target = async () => {
      if (tries++ === 0) throw cloudError('Throttled');
      return { id: '1', label: 'one' };
    };
    expect((await plan(cloud.stack(thing('a', {}, { timeout: '3s' })))).targets).to.have.length(1);
  });

  it('fails on an answer without an ID', async () => {
    cloud.target = async () => ({ label: 'one' }) as any;
    await failure(plan(cloud.stack(thing('a'))), 'CONNECTION_FAILED', '{ id, label }');
  });

  it('comes before the error of a read, and hides the errors of other tasks, if it is wrong', async () => {
    await apply(cloud.stack(thing('a')));
    cloud.account = 'staging';
    cloud.failOn('find a', 'Broken');
    const Broken = define({}, { find: () => Promise.reject(new Error('broken')) });
    const error = await failure(
      plan(cloud.stack(declarations(Broken)('b'), thing('a'))),
      'WRONG_TARGET',
    );
    expect([error.task, error.errors]).to.eql([undefined, []]);
  });
});
