import { apply, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { Role } from '../../../tasks/aws/index.js';
import { allow, intercept, refusal, stacks, trust, useMoto } from '../moto.js';

describe('aws: roles', () => {
  useMoto();

  it('reads roles one by one if it may not list them', async () => {
    const stack = stacks()((stack) =>
      stack.add(Role, 'a', {
        assumeRolePolicyDocument: trust(),
        inlinePolicies: { a: allow('s3:*') },
      }),
    );
    await apply(stack);
    intercept('GetAccountAuthorizationDetails', (call) => refusal(call, 'AccessDenied', 403));
    assertPlan(await plan(stack), {});
  });
});
