import { ABSENT } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { check, retag, roleNamed, tags } from '../fixtures.js';
import { allow, iam, trust, useMoto } from '../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

  it('Role', async () => {
    const managed = async (PolicyName) =>
      (await iam.createPolicy({ PolicyName, PolicyDocument: JSON.stringify(allow('s3:*')) })).Policy
        .Arn;
    const [one, two] = [await managed('one'), await managed('two')];
    await check(aws.Role, {
      name: 'nodes',
      props: {
        assumeRolePolicyDocument: trust(),
        inlinePolicies: { read: allow('s3:GetObject') },
        attachedPolicies: [one],
        description: 'Nodes',
        maxSessionDuration: 3600,
        permissionsBoundary: one,
        tags,
      },
      changes: [
        { assumeRolePolicyDocument: JSON.stringify(trust('lambda.amazonaws.com')) },
        { inlinePolicies: { write: allow('s3:PutObject') } },
        { attachedPolicies: [two] },
        { description: 'Other' },
        { maxSessionDuration: 7200 },
        { permissionsBoundary: two },
        { permissionsBoundary: ABSENT },
        { path: '/other/' },
        retag,
      ],
      drift: () =>
        iam.putRolePolicy({
          RoleName: 'nodes',
          PolicyName: 'read',
          PolicyDocument: JSON.stringify(allow('*')),
        }),
    });
  });

  it('InstanceProfile', () =>
    check(aws.InstanceProfile, {
      name: 'nodes',
      props: { role: roleNamed('one'), tags },
      changes: { role: roleNamed('two'), path: '/other/', ...retag },
      drift: () =>
        iam.removeRoleFromInstanceProfile({ InstanceProfileName: 'nodes', RoleName: 'one' }),
    }));
});
