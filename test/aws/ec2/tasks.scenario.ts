import * as aws from '../../../tasks/aws/index.js';
import { check, retag, tags, tamper } from '../fixtures.js';
import { ACCOUNT, useMoto } from '../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

  it('Volume', () =>
    check(
      aws.Volume,
      [
        {
          name: 'etcd',
          props: {
            availabilityZone: 'eu-west-1a',
            size: 20,
            volumeType: 'gp3',
            iops: 3000,
            throughput: 125,
            encrypted: true,
            tags,
          },
          changes: [
            { availabilityZone: 'eu-west-1b' },
            { encrypted: false },
            { kmsKeyId: `arn:aws:kms:eu-west-1:${ACCOUNT}:key/1` },
            { iops: 4000 },
            { throughput: 250 },
            retag,
          ],
          refused: [{ size: 10 }],
          drift: tamper,
        },
        {
          name: 'logs',
          props: { availabilityZone: 'eu-west-1a', size: 20 },
          changes: { volumeType: 'gp3' },
        },
      ],
      ['snapshotId'],
    ));
});
