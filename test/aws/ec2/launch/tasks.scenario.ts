import { ABSENT } from '../../../../src/index.js';
import * as aws from '../../../../tasks/aws/index.js';
import { check, group, otherGroup, publicKey, retag, tags } from '../../fixtures.js';
import { ec2, image, useMoto } from '../../moto.js';

describe('aws: checkTask passes', () => {
  useMoto();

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
        instanceMarketOptions: { marketType: 'spot', spotOptions: { maxPrice: '0.05' } },
        instanceTags: tags,
        volumeTags: tags,
        tags,
      },
      changes: [
        { imageId: await image('next'), instanceType: 't3.large' },
        { keyPair: aws.KeyPair.of('admin', { publicKeyMaterial: publicKey() }) },
        { instanceProfile: aws.InstanceProfile.of('nodes') },
        { securityGroups: [otherGroup] },
        { associatePublicIpAddress: true, ipv6AddressCount: 1 },
        { userData: '' },
        {
          blockDeviceMappings: [
            ...disk(40),
            { deviceName: '/dev/sdb', virtualName: 'ephemeral0' },
            { deviceName: '/dev/sdc', noDevice: true },
          ],
        },
        {
          metadataOptions: { httpTokens: 'required', httpProtocolIpv6: 'enabled' },
          ebsOptimized: true,
          monitoring: { enabled: true },
          creditSpecification: { cpuCredits: 'unlimited' },
          placement: { tenancy: 'dedicated' },
        },
        { instanceMarketOptions: ABSENT },
        { instanceTags: { team: 'b' }, volumeTags: { disk: '' }, networkInterfaceTags: tags },
        retag,
      ],
      drift: ({ id }) =>
        ec2.createLaunchTemplateVersion({
          LaunchTemplateId: id,
          LaunchTemplateData: { InstanceType: 'm5.large' },
        }),
    });
  });
});
