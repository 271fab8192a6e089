import * as aws from '../../../tasks/aws/index.js';
import { a, b, check, retag, tags } from '../fixtures.js';
import { autoScaling, image, useMoto } from '../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

  it('AutoScalingGroup', async () => {
    const imageId = await image();
    const template = (name) => aws.LaunchTemplate.of(name, { imageId, instanceType: 't3.small' });
    await check(
      aws.AutoScalingGroup,
      {
        name: 'nodes',
        props: {
          launchTemplate: template('one'),
          subnets: [a],
          minSize: 0,
          maxSize: 2,
          desiredCapacity: 0,
          tags,
        },
        changes: [
          { launchTemplate: template('two') },
          { subnets: [a, b] },
          { minSize: 1, desiredCapacity: 1 },
          { maxSize: 3 },
          { healthCheckType: 'ELB', healthCheckGracePeriod: 60 },
          retag,
        ],
        drift: () =>
          autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: 'nodes', MaxSize: 9 }),
      },
      ['instanceRefresh'],
    );
  });
});
