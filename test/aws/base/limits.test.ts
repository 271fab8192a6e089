import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { failure } from '../../support/expect.js';
import { stacks, trust, useMoto, writes } from '../moto.js';

const cidrBlock = '10.0.0.0/16';
const vpc = aws.Vpc.of('main', { cidrBlock });
const role = { assumeRolePolicyDocument: trust() };
const rule = { ipProtocol: -1, self: true };

describe('aws: what AWS would refuse is refused before any write', () => {
  useMoto();

  for (const [Class, name, props, words] of [
    [aws.AutoScalingGroup, 'a:b', {}, 'no space or colon'],
    [aws.AutoScalingGroup, 'a', { instanceRefresh: { maxHealthyPercentage: 110 } }, 'without min'],
    [aws.Bucket, 'my_assets', {}, '3 to 63'],
    [aws.InstanceProfile, 'a', { path: 'team' }, 'path must be'],
    [aws.KeyPair, 'é', {}, 'ASCII'],
    [aws.LaunchTemplate, 'a', {}, '3 to 128'],
    [aws.Queue, 'a.b', {}, 'up to 80'],
    [aws.Role, 'a'.repeat(65), role, 'up to 64'],
    [aws.SecurityGroup, 'a', { vpc, description: "Bob's" }, 'description must be'],
    [aws.SecurityGroup, 'a', { vpc, groupName: 'sg-a' }, 'not start with sg-'],
    [aws.SecurityGroup, 'a', { vpc, ingress: [{ ...rule, description: 'a->b' }] }, 'ingress[0]'],
    [aws.Subnet, 'a', { vpc, cidrBlock: '10.0.0.0/29' }, '/16 to /28'],
    [aws.Volume, 'a', { encrypted: false, kmsKeyId: 'arn:aws:kms:::key/1' }, 'encrypted is false'],
    [aws.Vpc, 'a', { cidrBlock, tags: { note: 'a'.repeat(257) } }, 'value of the tag note'],
  ] as any) {
    it(`${Class.name}: ${words}`, async () => {
      const stack = stacks()((stack) => [stack.add(vpc), stack.add(Class, name, props)]);
      await failure(apply(stack), 'INVALID_VALUE', words);
      expect(writes()).to.eql([]);
    });
  }

  it('without quoting the text, which may hold a secret', async () => {
    const stack = stacks()((stack) =>
      stack.add(aws.SecurityGroup, 'a', { vpc: stack.add(vpc), description: "It's hunter2" }),
    );
    const { message } = await failure(apply(stack), 'INVALID_VALUE', 'description must be');
    expect(message).not.to.include('hunter2');
  });
});
