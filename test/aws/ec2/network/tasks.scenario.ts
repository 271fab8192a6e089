import { ABSENT } from '../../../../src/index.js';
import * as aws from '../../../../tasks/aws/index.js';
import { a, b, check, otherVpc, retag, tags, tamper, vpc } from '../../fixtures.js';
import { ec2, useMoto } from '../../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

  it('Vpc', () =>
    check(
      aws.Vpc,
      {
        name: 'main',
        props: {
          cidrBlock: '10.0.0.0/16',
          amazonProvidedIpv6CidrBlock: false,
          enableDnsHostnames: true,
          enableDnsSupport: true,
          tags,
        },
        changes: [
          { cidrBlock: '10.9.0.0/16' },
          { enableDnsHostnames: false, enableDnsSupport: false },
          { amazonProvidedIpv6CidrBlock: true },
          retag,
        ],
        drift: tamper,
      },
      ['findByTags'],
    ));

  it('Subnet', () =>
    check(
      aws.Subnet,
      [
        {
          name: 'b',
          props: {
            vpc: aws.Vpc.of('dual', {
              cidrBlock: '10.0.0.0/16',
              amazonProvidedIpv6CidrBlock: true,
            }),
            cidrBlock: '10.0.1.0/24',
            ipv6CidrIndex: 1,
            assignIpv6AddressOnCreation: true,
            enableDns64: true,
            privateDnsHostnameTypeOnLaunch: 'resource-name',
            enableResourceNameDnsARecordOnLaunch: true,
            enableResourceNameDnsAAAARecordOnLaunch: true,
          },
          changes: [
            {
              assignIpv6AddressOnCreation: false,
              enableDns64: false,
              privateDnsHostnameTypeOnLaunch: 'ip-name',
              enableResourceNameDnsARecordOnLaunch: false,
              enableResourceNameDnsAAAARecordOnLaunch: false,
            },
          ],
          refused: [{ ipv6CidrIndex: 2 }],
        },
        {
          name: 'a',
          props: {
            vpc,
            cidrBlock: '10.0.1.0/24',
            availabilityZone: 'eu-west-1a',
            mapPublicIpOnLaunch: true,
            tags,
          },
          changes: {
            vpc: otherVpc,
            cidrBlock: '10.0.2.0/24',
            availabilityZone: 'eu-west-1b',
            mapPublicIpOnLaunch: false,
            ...retag,
          },
          drift: ({ id }) =>
            ec2.modifySubnetAttribute({ SubnetId: id, MapPublicIpOnLaunch: { Value: false } }),
        },
      ],
      ['findByTags', 'ipv6CidrBlock', 'ipv6Native'],
    ));

  it('InternetGateway', () =>
    check(aws.InternetGateway, {
      name: 'main',
      props: { vpc, tags },
      changes: [{ vpc: otherVpc }, { vpc: ABSENT }, retag],
      drift: (found) =>
        ec2.detachInternetGateway({ InternetGatewayId: found.id, VpcId: found.vpc }),
    }));

  it('ElasticIp', () =>
    check(aws.ElasticIp, { name: 'nat', props: { tags }, changes: retag, drift: tamper }));

  it('NatGateway', () =>
    check(aws.NatGateway, {
      name: 'a',
      props: { subnet: a, elasticIp: aws.ElasticIp.of('one'), tags },
      needs: [aws.InternetGateway.of('main', { vpc })],
      changes: { subnet: b, elasticIp: aws.ElasticIp.of('two'), ...retag },
      drift: tamper,
    }));

  it('RouteTable', () => {
    const internetGateway = aws.InternetGateway.of('main', { vpc });
    const natGateway = aws.NatGateway.of('a', { subnet: a });
    const everywhere = { destinationCidrBlock: '0.0.0.0/0' };
    return check(aws.RouteTable, {
      name: 'main',
      props: { vpc, routes: [{ ...everywhere, internetGateway }], subnets: [a], tags },
      changes: [
        { vpc: otherVpc },
        {
          routes: [
            { ...everywhere, natGateway },
            { destinationCidrBlock: '::/0', internetGateway },
          ],
        },
        { subnets: [b], ...retag },
      ],
      drift: ({ id }) => ec2.deleteRoute({ RouteTableId: id, DestinationCidrBlock: '0.0.0.0/0' }),
    });
  });
});
