import { ABSENT, apply, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { stacks, trust, useMoto } from '../moto.js';

describe('aws: tagged tasks', () => {
  useMoto();

  it('takes empty text and none for the same', async () => {
    const version = stacks();
    const declare = (text) => (stack) => {
      stack.add(aws.Role, 'a', { assumeRolePolicyDocument: trust(), description: text });
      stack.add(aws.Queue, 'a', { kmsMasterKeyId: text });
      stack.add(aws.HostedZone, 'example.com', { comment: text });
      stack.add(aws.LaunchTemplate, 'nodes', { instanceType: 't3.small', userData: text });
    };
    await apply(version(declare(ABSENT)));
    assertPlan(await plan(version(declare(''))), {});
  });
});
