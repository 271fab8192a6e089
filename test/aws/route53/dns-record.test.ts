import { apply, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { stacks, useMoto } from '../moto.js';

describe('aws: DNS records', () => {
  useMoto();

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
