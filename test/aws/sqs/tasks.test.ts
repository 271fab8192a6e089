import { ABSENT } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { check, retag, tags } from '../fixtures.js';
import { allow, sqs, useMoto } from '../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

  it('Queue', () => {
    const dead = aws.Queue.of('dead');
    return check(aws.Queue, [
      {
        name: 'jobs',
        props: {
          visibilityTimeout: 10,
          messageRetentionPeriod: 600,
          policy: allow('sqs:SendMessage', { Principal: '*' }),
          tags,
        },
        changes: [
          { visibilityTimeout: 0 },
          { messageRetentionPeriod: 1200 },
          {
            delaySeconds: 5,
            maximumMessageSize: 2048,
            receiveMessageWaitTimeSeconds: 20,
            kmsMasterKeyId: 'alias/aws/sqs',
          },
          { policy: ABSENT },
          { redrivePolicy: { deadLetterTargetArn: dead.arn, maxReceiveCount: 3 } },
          retag,
        ],
        drift: ({ url }) =>
          sqs.setQueueAttributes({ QueueUrl: url, Attributes: { VisibilityTimeout: '99' } }),
      },
      {
        name: 'jobs.fifo',
        props: { contentBasedDeduplication: false },
        changes: { contentBasedDeduplication: true },
      },
    ]);
  });
});
