import { apply, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { HostedZone, Queue, Vpc } from '../../../tasks/aws/index.js';
import { failure } from '../../support/expect.js';
import { stacks, useMoto } from '../moto.js';

describe('aws: hosted zones', () => {
  useMoto();
  const cidrBlock = '10.0.0.0/16';

  it('does not take a list of VPCs that is not known yet for an empty one', async () => {
    const version = stacks();
    const zone = (vpcsOf) =>
      version((stack) => {
        const vpc = stack.add(Vpc, 'main', { cidrBlock });
        stack.add(HostedZone, 'example.com', { vpcs: vpcsOf(stack, vpc) });
      });
    await apply(zone((_, vpc) => [vpc]));
    const later = zone((stack, vpc) => stack.add(Queue, 'jobs').url.map(() => [vpc]));
    assertPlan(await plan(later), {
      'aws.HostedZone/example.com': 'update',
      'aws.Queue/jobs': 'create',
    });
  });

  it('stays public, although the VPC that it is given is not known yet', async () => {
    const version = stacks();
    await apply(version((stack) => stack.add(HostedZone, 'example.com')));
    const withVpc = version((stack) =>
      stack.add(HostedZone, 'example.com', { vpcs: [stack.add(Vpc, 'main', { cidrBlock })] }),
    );
    await failure(plan(withVpc), 'IMMUTABLE_FIELD', 'vpcs');
  });
});
