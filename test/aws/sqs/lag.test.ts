import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { intercept, rewritten, stacks, useMoto } from '../moto.js';

describe('aws: SQS reads that lag', () => {
  useMoto();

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
});
