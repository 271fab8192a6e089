import { expect } from 'chai';
import { apply, destroy, formatPlan, plan, secret } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { actions, failure } from '../../support/expect.js';
import {
  autoScaling,
  callsTo,
  ec2,
  image,
  intercept,
  moto,
  refusal,
  rewritten,
  stacks,
  useMoto,
  writes,
} from '../moto.js';

describe('aws: launch templates and groups', () => {
  useMoto();
  let [version, imageId]: any[] = [];
  beforeEach(async () => {
    [version, imageId] = [stacks(), await image()];
    // moto has no instance refresh.
    intercept('StartInstanceRefresh', (call) =>
      denied
        ? refusal(call, 'AccessDenied', 403)
        : { status: 200, body: '<R><StartInstanceRefreshResult/></R>' },
    );
    denied = false;
  });
  let denied = false;
  const fleet = (template = {}, group = {}) =>
    version((stack) => {
      const vpc = stack.add(aws.Vpc, 'main', { cidrBlock: '10.0.0.0/16' });
      const subnets = [stack.add(aws.Subnet, 'a', { vpc, cidrBlock: '10.0.1.0/24' })];
      const securityGroups = [stack.add(aws.SecurityGroup, 'nodes', { vpc })];
      const launchTemplate = stack.add(aws.LaunchTemplate, 'nodes', {
        imageId,
        instanceType: 't3.small',
        securityGroups,
        ...template,
      });
      stack.add(aws.AutoScalingGroup, 'nodes', {
        launchTemplate,
        subnets,
        minSize: 0,
        maxSize: 1,
        ...group,
      });
    });
  const writesOf = async (stack) => {
    moto.calls = [];
    await apply(await plan(stack));
    return writes();
  };
  const LaunchTemplateName = 'nodes';
  const latest = async () =>
    (await ec2.describeLaunchTemplateVersions({ LaunchTemplateName, Versions: ['$Latest'] }))
      .LaunchTemplateVersions[0];
  const FOLLOW = ['CreateLaunchTemplateVersion', 'UpdateAutoScalingGroup'];
  const ROLL = [...FOLLOW, 'StartInstanceRefresh', 'CreateOrUpdateTags'];
  const rolling = { instanceRefresh: { minHealthyPercentage: 50 } };

  it("makes no version for userData '' against none, or for the template's own tags", async () => {
    await apply(fleet());
    assertPlan(await plan(fleet({ userData: '' })), {});
    expect(await writesOf(fleet({ tags: { team: 'a' } }, rolling))).to.eql(['CreateTags']);
  });

  it('keeps in a new version what it does not declare, or has no field for', async () => {
    await apply(
      fleet({
        userData: 'boot',
        blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs: { volumeSize: 20, iops: 4000 } }],
      }),
    );
    const LaunchTemplateData = { ...(await latest()).LaunchTemplateData, EbsOptimized: true };
    await ec2.createLaunchTemplateVersion({ LaunchTemplateName, LaunchTemplateData });
    await apply(
      fleet({ blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs: { volumeSize: 40 } }] }),
    );
    expect((await latest()).LaunchTemplateData).to.eql({
      ...LaunchTemplateData,
      BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: 40, Iops: 4000 } }],
    });
  });

  it('has the group follow in the same run, and rolls nothing unasked', async () => {
    await apply(fleet());
    expect(await writesOf(fleet({ instanceType: 't3.large' }))).to.eql(FOLLOW);
    const [group] = (await autoScaling.describeAutoScalingGroups({})).AutoScalingGroups;
    expect(group.LaunchTemplate.Version).to.equal('2');
  });

  it('rolls when asked to, for a static change alone', async () => {
    await apply(fleet({ userData: 'boot' }, rolling));
    assertPlan(await plan(fleet({ userData: 'boot' }, rolling)), {});
    expect(
      await writesOf(fleet({ userData: 'boot', instanceTags: { team: 'a' } }, rolling)),
    ).to.eql(FOLLOW);
    expect(await writesOf(fleet({ userData: 'boot' }, { ...rolling, maxSize: 5 }))).to.eql([
      'UpdateAutoScalingGroup',
    ]);
    const changed = fleet({ userData: 'reboot' }, rolling);
    expect(formatPlan(await plan(changed))).to.include('instanceRefresh');
    expect(await writesOf(changed)).to.eql(ROLL);
    expect(
      callsTo('StartInstanceRefresh')[0].params.get('Preferences.MinHealthyPercentage'),
    ).to.equal('50');
    assertPlan(await plan(changed), {});
  });

  it('rolls for a change that is known only after apply', async () => {
    await apply(fleet({}, rolling));
    const queue = aws.Queue.of('events');
    const stack = fleet({ userData: queue.url }, rolling);
    stack.add(queue);
    expect(await writesOf(stack)).to.eql(['CreateQueue', ...ROLL]);
  });

  it('still owes a refresh that could not be started', async () => {
    await apply(fleet({}, rolling));
    denied = true;
    await failure(apply(fleet({ instanceType: 't3.large' }, rolling)), 'ACCESS_DENIED');
    denied = false;
    expect(await writesOf(fleet({ instanceType: 't3.large' }, rolling))).to.include(
      'StartInstanceRefresh',
    );
  });

  it('does not roll a group that has no fingerprint yet', async () => {
    await apply(fleet());
    await autoScaling.deleteTags({
      Tags: [
        { ResourceId: 'nodes', ResourceType: 'auto-scaling-group', Key: 'trueup:fingerprint' },
      ],
    });
    expect(await writesOf(fleet({}, rolling))).to.eql(['CreateOrUpdateTags']);
  });

  it('shows neither side of secret user data', async () => {
    await apply(fleet({ userData: secret('token=first-secret') }));
    const preview = await plan(fleet({ userData: secret('token=second-secret') }));
    expect(preview.summary.update).to.equal(2);
    expect(formatPlan(preview) + JSON.stringify(preview)).not.to.match(
      /first-secret|second-secret/,
    );
  });

  it('refuses sizes that are out of order', () =>
    failure(plan(fleet({}, { minSize: 3 })), 'INVALID_VALUE', 'out of order'));

  it('does not delete a group that somebody else has made under the same name since', async () => {
    await apply(fleet());
    const [{ AutoScalingGroupName, VPCZoneIdentifier }] = (
      await autoScaling.describeAutoScalingGroups({})
    ).AutoScalingGroups;
    await autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName });
    await autoScaling.createAutoScalingGroup({
      AutoScalingGroupName,
      VPCZoneIdentifier,
      MinSize: 0,
      MaxSize: 1,
      LaunchTemplate: { LaunchTemplateName },
    });
    expect(actions(await plan(fleet(), { destroy: true })))
      .to.include('delete aws.LaunchTemplate/nodes')
      .and.not.include('delete aws.AutoScalingGroup/nodes');
  });

  it('does not take a version that cannot be read yet for an empty one', async () => {
    await apply(fleet());
    const none = { status: 200, body: '<R><launchTemplateVersionSet/></R>' };
    intercept('DescribeLaunchTemplateVersions', () => none, 1);
    assertPlan(await plan(fleet()), {});
  });

  const describedWith = (member: string, times?: number) =>
    intercept(
      'DescribeAutoScalingGroups',
      (call) => rewritten(call, (body) => body.replace('<MinSize>', `${member}<MinSize>`)),
      times,
    );

  it('does not take a mixed instances policy away', async () => {
    await apply(fleet());
    describedWith('<MixedInstancesPolicy><LaunchTemplate/></MixedInstancesPolicy>');
    await failure(plan(fleet()), 'INVALID_VALUE', 'mixed instances policy');
  });

  it('makes a group anew once one that is being deleted has gone', async () => {
    await apply(fleet());
    moto.calls = [];
    describedWith('<Status>Delete in progress</Status>', 2);
    intercept(
      'DescribeAutoScalingGroups',
      async (call) => {
        await autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName: 'nodes' });
        return call.forward();
      },
      1,
    );
    await apply(fleet());
    expect(writes()).to.eql(['CreateAutoScalingGroup']);
  });

  it("keeps the template until the deleted group's instances have ended", async () => {
    await apply(fleet());
    const group =
      '<AutoScalingGroupName>nodes</AutoScalingGroupName><Status>Delete in progress</Status>';
    const body = `<R><DescribeAutoScalingGroupsResult><AutoScalingGroups><member>${group}</member></AutoScalingGroups></DescribeAutoScalingGroupsResult></R>`;
    let deleting = 3;
    let leftAtDeleteTemplate;
    intercept('DescribeAutoScalingGroups', () =>
      callsTo('DeleteAutoScalingGroup').length > 0 && deleting > 0
        ? (deleting--, { status: 200, body })
        : undefined,
    );
    intercept('DeleteLaunchTemplate', () => void (leftAtDeleteTemplate = deleting));
    await destroy(fleet());
    expect(leftAtDeleteTemplate).to.equal(0);
  });
});
