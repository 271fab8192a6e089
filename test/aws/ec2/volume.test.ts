import { expect } from 'chai';
import { apply, plan } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { failure } from '../../support/expect.js';
import { callsTo, ec2, intercept, moto, rewritten, stacks, useMoto, writes } from '../moto.js';

describe('aws: volumes', () => {
  useMoto();
  let version;
  beforeEach(() => (version = stacks()));
  const writesOf = async (stack) => {
    moto.calls = [];
    await apply(await plan(stack));
    return writes();
  };

  it('refuses an unencrypted volume where the account would encrypt it', async () => {
    await ec2.enableEbsEncryptionByDefault({});
    const props = { availabilityZone: 'eu-west-1a', size: 1, encrypted: false };
    const stack = version((stack) => stack.add(aws.Volume, 'data', props));
    await failure(plan(stack), 'INVALID_VALUE', 'encrypts every new volume');
  });

  it('grows a volume in place', async () => {
    const sized = (size) =>
      version((stack) => stack.add(aws.Volume, 'data', { availabilityZone: 'eu-west-1a', size }));
    await apply(sized(10));
    // Until the modification is under way, AWS reports the old size.
    const modifying =
      '<R><volumeModificationSet><item><modificationState>modifying</modificationState></item></volumeModificationSet></R>';
    intercept('DescribeVolumesModifications', () => ({ status: 200, body: modifying }), 2);
    intercept('DescribeVolumes', (call) =>
      rewritten(call, (body) =>
        callsTo('DescribeVolumesModifications').length < 3
          ? body.replace('<size>20', '<size>10')
          : body,
      ),
    );
    expect(await writesOf(sized(20))).to.eql(['ModifyVolume']);
  });
});
