import { expect } from 'chai';
import { destroy } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { applied } from '../fixtures.js';
import { sqs, stacks, useMoto } from '../moto.js';

describe('aws: what is ours', () => {
  useMoto();

  it('does not delete a queue that somebody else has made under the same name since', async () => {
    const stack = stacks()((stack) => stack.add(aws.Queue, 'jobs'));
    await sqs.deleteQueue({ QueueUrl: await applied(stack, 'url') });
    await sqs.createQueue({ QueueName: 'jobs' });
    await destroy(stack);
    expect((await sqs.listQueues({})).QueueUrls).to.have.length(1);
  });
});
