import { ABSENT } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { a, b, check, retag, tags } from '../fixtures.js';
import { autoScaling, image, useMoto } from '../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

  it('AutoScalingGroup', async () => {
    const imageId = await image();
    const template = (name, instanceType = 't3.small') =>
      aws.LaunchTemplate.of(name, { imageId, instanceType });
    const targetGroups = [...'0123456789ab'].map(
      (id) => `arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/${id}`,
    );
    await check(aws.AutoScalingGroup, {
      name: 'nodes',
      props: {
        launchTemplate: template('one'),
        subnets: [a],
        minSize: 0,
        maxSize: 2,
        desiredCapacity: 1,
        instanceRefresh: {},
        tags,
        propagateAtLaunch: ['team'],
        healthCheckType: 'EC2',
        healthCheckGracePeriod: 0,
        capacityRebalance: false,
        newInstancesProtectedFromScaleIn: false,
        maxInstanceLifetime: 86_400,
        enabledMetrics: ['GroupMinSize'],
        suspendedProcesses: ['AZRebalance'],
        targetGroupArns: targetGroups.slice(0, 1),
        mixedInstancesPolicy: ABSENT,
      },
      changes: [
        { launchTemplate: template('two', 't3.large') },
        { subnets: [a, b], minSize: 1, desiredCapacity: 2, maxSize: 3 },
        {
          ...retag,
          propagateAtLaunch: [],
          healthCheckType: 'ELB',
          healthCheckGracePeriod: 60,
          capacityRebalance: true,
          newInstancesProtectedFromScaleIn: true,
          maxInstanceLifetime: 0,
          enabledMetrics: ['GroupMaxSize'],
          suspendedProcesses: [],
          targetGroupArns: targetGroups.slice(1),
          mixedInstancesPolicy: {
            overrides: [{ instanceRequirements: { vCpuCount: { min: 2 }, memoryMiB: { min: 1 } } }],
          },
        },
      ],
      drift: () =>
        autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: 'nodes', MaxSize: 9 }),
    });
  });
});
