import { expect } from 'chai';
import { ABSENT, apply, plan } from '../../src/index.js';
import { assertPlan } from '../../src/testing/index.js';
import { AwsError, classifyError } from '../../tasks/aws/client/errors.js';
import * as aws from '../../tasks/aws/index.js';
import { failure } from '../support/expect.js';
import { callsTo, intercept, refusal, rewritten, stacks, trust, useMoto } from './moto.js';

describe('aws: errors', () => {
  const error = (name, message = '') => new AwsError('test:Call', { name, message });

  for (const name of [
    'ConcurrentModificationException',
    'ConcurrentTagAccess',
    'RequestLimitExceeded',
    'ResourceInUseFault',
  ])
    it(`tries ${name} again`, () => expect(classifyError(error(name), false)).to.equal('retry'));

  for (const [name, message] of [
    ['AccessDenied', 'because public policies are blocked by the BlockPublicPolicy setting'],
    ['InvalidParameterValue', 'route table a and network gateway b belong to different networks'],
    ['InvalidPermission.Duplicate', ''],
    ['RouteAlreadyExists', ''],
    ['ValidationError', 'You must use a valid fully-formed launch template.'],
  ]) {
    it(`tries ${name} again only soon after a write`, () => {
      expect(classifyError(error(name, message), true)).to.equal('retry');
      expect(classifyError(error(name, message), false)).not.to.equal('retry');
    });
  }
});

describe('aws: answers that are behind, or spelt otherwise', () => {
  useMoto();
  const volume = (version, props) =>
    version((stack) => stack.add(aws.Volume, 'data', { availabilityZone: 'eu-west-1a', ...props }));

  it("waits for a queue's attributes past the consistency window", async () => {
    const version = stacks();
    const queue = (delaySeconds) => version((stack) => stack.add(aws.Queue, 'a', { delaySeconds }));
    await apply(queue(1));
    const stale = (body) => body.replace(/("DelaySeconds": ?)"2"/, '$1"1"');
    intercept('SetQueueAttributes', () => {
      intercept('GetQueueAttributes', (call) => rewritten(call, stale), 2);
      return undefined;
    });
    expect((await apply(queue(2))).summary.update).to.equal(1);
  });

  it('revokes the outbound rule of a new group, although the first read misses it', async () => {
    intercept('CreateSecurityGroup', () => {
      intercept('DescribeSecurityGroupRules', () => ({ status: 200, body: '<R/>' }), 1);
      return undefined;
    });
    await apply(
      stacks({ consistencyWindow: '3s' })((stack) => {
        const vpc = stack.add(aws.Vpc, 'main', { cidrBlock: '10.0.0.0/16' });
        stack.add(aws.SecurityGroup, 'closed', { vpc, egress: [] });
      }),
    );
    expect(callsTo('RevokeSecurityGroupEgress')).to.have.length(1);
  });

  it('creates a volume anew if its token brings back a deleted one', async () => {
    const deleted = '<R><volumeId>vol-0</volumeId><status>deleted</status></R>';
    intercept('CreateVolume', () => ({ status: 200, body: deleted }), 1);
    await apply(volume(stacks(), { size: 1, kmsKeyId: 'arn:aws:kms:::key/1' }));
    const [first, second] = callsTo('CreateVolume').map(({ params }) => params);
    expect(second.get('ClientToken')).not.to.equal(first.get('ClientToken'));
    expect(second.get('Encrypted')).to.equal('true');
  });

  it('waits for the modification of a volume to be listed, and says why it failed', async () => {
    const version = stacks();
    await apply(volume(version, { size: 1 }));
    const name = 'DescribeVolumesModifications';
    const item =
      '<modificationState>failed</modificationState><statusMessage>No room</statusMessage>';
    const body = `<R><volumeModificationSet><item>${item}</item></volumeModificationSet></R>`;
    intercept(name, (call) => refusal(call, 'InvalidVolumeModification.NotFound'), 1);
    intercept(name, () => ({ status: 200, body }));
    await failure(apply(volume(version, { size: 2 })), 'TASK_FAILED', 'No room');
  });

  it('makes a route of its own beside one that a route server advertises', async () => {
    const route =
      '<item><destinationCidrBlock>0.0.0.0/0</destinationCidrBlock><origin>Advertisement</origin></item>';
    intercept('DescribeRouteTables', (call) =>
      rewritten(call, (body) => body.replace('<routeSet>', `<routeSet>${route}`)),
    );
    await apply(
      stacks()((stack) => {
        const vpc = stack.add(aws.Vpc, 'main', { cidrBlock: '10.0.0.0/16' });
        const internetGateway = stack.add(aws.InternetGateway, 'main', { vpc });
        const routes = [{ destinationCidrBlock: '0.0.0.0/0', internetGateway }];
        stack.add(aws.RouteTable, 'main', { vpc, routes });
      }),
    );
    expect(callsTo('CreateRoute')).to.have.length(1);
  });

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

  it('takes two spellings of an IPv6 address for the same', async () => {
    const version = stacks();
    const record = (address) =>
      version((stack) =>
        stack.add(aws.DnsRecord, 'a', {
          hostedZone: stack.add(aws.HostedZone, 'example.com'),
          recordName: 'example.com',
          type: 'AAAA',
          resourceRecords: [address],
        }),
      );
    await apply(record('2001:0DB8:0::a'));
    assertPlan(await plan(record('2001:db8::a')), {});
    assertPlan(await plan(record('2001:db8::b')), { 'aws.DnsRecord/a': 'update' });
  });
});
