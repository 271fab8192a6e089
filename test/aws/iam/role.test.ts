import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { Role } from '../../../tasks/aws/index.js';
import { allow, iam, intercept, moto, refusal, stacks, trust, useMoto, writes } from '../moto.js';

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

  it('gets its new policies before it loses the old ones', async () => {
    const version = stacks();
    const withPolicies = async (PolicyName) => {
      const PolicyDocument = JSON.stringify(allow('s3:*'));
      const { Policy } = await iam.createPolicy({ PolicyName, PolicyDocument });
      return version((stack) =>
        stack.add(Role, 'a', {
          assumeRolePolicyDocument: trust(),
          inlinePolicies: { [PolicyName]: PolicyDocument },
          attachedPolicies: [Policy.Arn],
        }),
      );
    };
    await apply(await withPolicies('old'));
    moto.calls = [];
    await apply(await withPolicies('new'));
    expect(writes()).to.eql([
      'PutRolePolicy',
      'AttachRolePolicy',
      'DeleteRolePolicy',
      'DetachRolePolicy',
    ]);
  });
});
