import { expect } from 'chai';
import { apply, destroy } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { reasons } from '../fixtures.js';
import { allow, ec2, iam, image, moto, stacks, trust, useMoto, writes } from '../moto.js';

describe('aws: what is ours', () => {
  useMoto();

  it('does not delete a role that somebody else has made under the same name since', async () => {
    const stack = stacks()((stack) =>
      stack.add(aws.Role, 'ci', { assumeRolePolicyDocument: trust() }),
    );
    await apply(stack);
    await iam.deleteRole({ RoleName: 'ci' });
    await iam.createRole({ RoleName: 'ci', AssumeRolePolicyDocument: JSON.stringify(trust()) });
    await destroy(stack);
    expect((await iam.listRoles({})).Roles).to.have.length(1);
  });

  it('leaves its policies to a role that a foreign profile uses', async () => {
    const stack = stacks()((stack) =>
      stack.add(aws.Role, 'ci', {
        assumeRolePolicyDocument: trust(),
        inlinePolicies: { a: allow('s3:*') },
      }),
    );
    await apply(stack);
    await iam.createInstanceProfile({ InstanceProfileName: 'theirs' });
    await iam.addRoleToInstanceProfile({ InstanceProfileName: 'theirs', RoleName: 'ci' });
    expect(reasons(await destroy(stack))).to.include('instance profile theirs');
    expect((await iam.listRolePolicies({ RoleName: 'ci' })).PolicyNames).to.eql(['a']);
  });

  it('keeps a profile, and its role, while an instance uses it', async () => {
    const stack = stacks()((stack) =>
      stack.add(aws.InstanceProfile, 'nodes', {
        role: stack.add(aws.Role, 'nodes', { assumeRolePolicyDocument: trust() }),
      }),
    );
    await apply(stack);
    const [{ InstanceId }] = (
      await ec2.runInstances({
        ImageId: await image(),
        MinCount: 1,
        MaxCount: 1,
        IamInstanceProfile: { Name: 'nodes' },
      })
    ).Instances;
    moto.calls = [];
    expect(reasons(await destroy(stack))).to.include(InstanceId);
    expect(writes()).to.eql([]);
    await ec2.terminateInstances({ InstanceIds: [InstanceId] });
    expect((await destroy(stack)).summary.delete).to.equal(2);
  });
});
