import * as aws from '../../../../tasks/aws/index.js';
import { check, group, otherGroup, otherVpc, retag, tags, vpc } from '../../fixtures.js';
import { ec2, useMoto } from '../../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

  it('SecurityGroup', () => {
    const ssh = { ipProtocol: 'tcp', fromPort: 22, toPort: 22, cidrIpv4: '10.0.0.0/8' };
    const peers = [
      { ipProtocol: -1, self: true },
      { ipProtocol: 17, fromPort: 53, toPort: 53, referencedGroup: group, description: 'dns' },
    ];
    return check(aws.SecurityGroup, {
      name: 'nodes',
      props: {
        vpc,
        description: 'Nodes',
        ingress: [{ ...ssh, description: 'ssh' }],
        egress: [],
        tags,
      },
      changes: [
        { vpc: otherVpc },
        { groupName: 'other' },
        { description: 'Other' },
        { ingress: peers },
        { ingress: [{ ...ssh, description: 'login' }] },
        { egress: [{ ipProtocol: 'all', cidrIpv6: '::/0' }], ...retag },
      ],
      drift: ({ id }) =>
        ec2.authorizeSecurityGroupIngress({
          GroupId: id,
          IpPermissions: [{ IpProtocol: '-1', IpRanges: [{ CidrIp: '0.0.0.0/0' }] }],
        }),
    });
  });

  it('SecurityGroupRule', () =>
    check(aws.SecurityGroupRule, [
      {
        name: 'api',
        props: {
          group,
          ipProtocol: 'tcp',
          fromPort: 443,
          toPort: 443,
          referencedGroup: otherGroup,
          tags,
        },
        changes: [
          { group: otherGroup },
          { isEgress: true },
          { ipProtocol: 'udp' },
          { fromPort: 1 },
          { toPort: 444 },
          { referencedGroup: group },
          { referencedGroup: null, cidrIpv4: '10.0.0.0/8' },
          { referencedGroup: null, cidrIpv6: '::/0' },
          { referencedGroup: null, prefixListId: 'pl-1' },
          retag,
        ],
      },
      {
        name: 'out',
        props: {
          group,
          isEgress: true,
          ipProtocol: -1,
          cidrIpv4: '10.0.0.0/8',
          description: 'Out',
        },
        changes: { description: 'Away' },
      },
    ]));
});
