import { ABSENT } from '../../../src/index.js';
import * as aws from '../../../tasks/aws/index.js';
import {
  a,
  b,
  check,
  group,
  otherGroup,
  otherVpc,
  publicKey,
  retag,
  tags,
  tamper,
  vpc,
} from '../fixtures.js';
import { ACCOUNT, ec2, image, useMoto } from '../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

  it('Vpc', () =>
    check(
      aws.Vpc,
      {
        name: 'main',
        props: { cidrBlock: '10.0.0.0/16', enableDnsHostnames: true, enableDnsSupport: true, tags },
        changes: [
          { cidrBlock: '10.9.0.0/16' },
          { enableDnsHostnames: false, enableDnsSupport: false },
          retag,
        ],
        drift: tamper,
      },
      ['findByTags'],
    ));

  it('Subnet', () =>
    check(
      aws.Subnet,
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
      ['findByTags'],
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

  it('SecurityGroup', () => {
    const ssh = { ipProtocol: 'tcp', fromPort: 22, toPort: 22, cidrIpv4: '10.0.0.0/8' };
    const peers = [
      { ipProtocol: -1, self: true },
      { ipProtocol: 17, fromPort: 53, toPort: 53, referencedGroup: group },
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

  it('KeyPair', () =>
    check(aws.KeyPair, {
      name: 'admin',
      props: { publicKeyMaterial: publicKey(), tags },
      changes: { publicKeyMaterial: publicKey(), ...retag },
    }));

  it('LaunchTemplate', async () => {
    const disk = (volumeSize) => [
      { deviceName: '/dev/xvda', ebs: { volumeSize, encrypted: true } },
    ];
    await check(aws.LaunchTemplate, {
      name: 'nodes',
      props: {
        imageId: await image(),
        instanceType: 't3.small',
        securityGroups: [group],
        userData: '#!/bin/sh\n',
        blockDeviceMappings: disk(20),
        instanceTags: tags,
        tags,
      },
      changes: [
        { imageId: await image('next'), instanceType: 't3.large' },
        { keyPair: aws.KeyPair.of('admin', { publicKeyMaterial: publicKey() }) },
        { instanceProfile: aws.InstanceProfile.of('nodes') },
        { securityGroups: [otherGroup] },
        { associatePublicIpAddress: true },
        { userData: '' },
        { blockDeviceMappings: disk(40) },
        { metadataOptions: { httpTokens: 'required' } },
        { instanceTags: { team: 'b' } },
        retag,
      ],
      drift: ({ id }) =>
        ec2.createLaunchTemplateVersion({
          LaunchTemplateId: id,
          LaunchTemplateData: { InstanceType: 'm5.large' },
        }),
    });
  });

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
