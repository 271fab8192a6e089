import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { failure, messages } from '../../support/expect.js';
import { applied, tag, tagsOf } from '../fixtures.js';
import { callsTo, createBucket, intercept, sqs, stacks, useMoto, writes } from '../moto.js';

const cidrBlock = '10.0.0.0/16';

describe('aws: what is ours', () => {
  useMoto();

  it('removes only the tags that it set', async () => {
    const version = stacks();
    const tagged = (tags) => version((stack) => stack.add(aws.Vpc, 'main', { cidrBlock, tags }));
    const id = await applied(tagged({ a: '1', b: '2' }));
    await tag(id, { c: '3', 'aws:x': '4' });
    await apply(tagged({ a: '1' }));
    expect(await tagsOf(id)).to.have.keys('a', 'c', 'aws:x', 'trueup:stack', 'trueup:task');
  });

  it('refuses a reserved tag', () =>
    failure(
      plan(
        stacks()((stack) =>
          stack.add(aws.Vpc, 'main', { cidrBlock, tags: { 'trueup:stack': 'x' } }),
        ),
      ),
      'INVALID_VALUE',
      'reserved',
    ));

  for (const [Class, props] of [
    [aws.Vpc, { cidrBlock }],
    [aws.HostedZone, { zoneName: 'example.com' }],
  ] as any) {
    it(`moves the marker of a renamed ${Class.name}`, async () => {
      const version = stacks();
      const id = await applied(version((stack) => stack.add(Class, 'old', props)));
      await apply(
        version((stack) => stack.add(Class, 'new', props, { renamedFrom: 'old' })),
        { prune: true },
      );
      const forgetful = stacks()((stack) => stack.add(Class, 'new', props));
      expect(await applied(forgetful)).to.equal(id);
      expect((await destroy(forgetful)).summary.delete).to.equal(1);
    });
  }

  it("does not delete another stack's object", async () => {
    await apply(stacks({ name: 'other' })((stack) => stack.add(aws.Queue, 'jobs')));
    const stack = stacks()((stack) => stack.add(aws.Queue, 'jobs'));
    await apply(stack);
    expect(messages(await destroy(stack))).to.include('the stack other');
    expect(callsTo('DeleteQueue')).to.eql([]);
  });

  // Both create calls succeed on an object that exists.
  for (const [Class, make] of [
    [aws.Queue, () => sqs.createQueue({ QueueName: 'jobs' })],
    [aws.Bucket, () => createBucket('jobs')],
  ] as any) {
    it(`does not mark a ${Class.name} that somebody else has made since it looked`, async () => {
      const region = Class === aws.Bucket ? { region: 'us-east-1' } : {};
      const stack = stacks(region)((stack) => stack.add(Class, 'jobs'));
      intercept(/^GET|GetQueueUrl/, (call) => call.forward().finally(make), 1);
      await apply(stack);
      await destroy(stack);
      expect(writes()).to.eql([]);
    });
  }
});
