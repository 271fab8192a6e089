import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import * as aws from '../../../tasks/aws/index.js';
import { tagList, tagMap } from '../../../tasks/aws/base/tags.js';
import { failure } from '../../support/expect.js';
import {
  allow,
  callsTo,
  createBucket,
  ec2,
  iam,
  image,
  intercept,
  moto,
  refusal,
  rewritten,
  route53,
  s3,
  sqs,
  stacks,
  trust,
  useMoto,
  writes,
} from '../moto.js';

const cidrBlock = '10.0.0.0/16';
const tagsOf = async (id) => tagMap((await ec2.describeVpcs({ VpcIds: [id] })).Vpcs[0].Tags);
const tag = (id, tags) => ec2.createTags({ Resources: [id], Tags: tagList(tags) });
const reasons = ({ undeclared }) => undeclared.map(({ reason }) => reason).join('\n');

async function foreignVpc(tags = {}) {
  const { VpcId } = (await ec2.createVpc({ CidrBlock: cidrBlock })).Vpc;
  await tag(VpcId, { owner: 'them', ...tags });
  return VpcId;
}

async function applied(stack, field = 'id') {
  return (await apply(stack)).get(stack.tasks[0])![field];
}

describe('aws: what is ours', () => {
  useMoto();

  it('removes only the tags that it set', async () => {
    const version = stacks();
    const tagged = (tags) => version((stack) => stack.add(aws.Vpc, 'main', { cidrBlock, tags }));
    const id = await applied(tagged({ a: '1', b: '2' }));
    await tag(id, { c: '3', 'aws:x': '4' });
    await apply(tagged({ a: '1' }));
    expect(await tagsOf(id)).to.have.keys('a', 'c', 'aws:x', 'trueup:stack', 'trueup:task');
  });

  it("keeps a bucket's other tags, although S3 takes only the whole set", async () => {
    const version = stacks();
    const tagged = (tags) => version((stack) => stack.add(aws.Bucket, 'assets', { tags }));
    const read = async () => tagMap((await s3.getBucketTagging({ Bucket: 'assets' })).TagSet);
    await apply(tagged({ a: '1', b: '2' }));
    expect(callsTo('PUT /assets/')[0].body).to.include('trueup:stack');
    await s3.putBucketTagging({
      Bucket: 'assets',
      Tagging: { TagSet: tagList({ ...(await read()), c: '3' }) },
    });
    await apply(tagged({ a: '9' }));
    expect(await read()).to.have.keys('a', 'c', 'trueup:stack', 'trueup:task');
  });

  it('refuses a reserved tag', () =>
    failure(
      plan(
        stacks()((stack) =>
          stack.add(aws.Vpc, 'main', { cidrBlock, tags: { 'trueup:stack': 'x' } }),
        ),
      ),
      'INVALID_VALUE',
      'reserved',
    ));

  it('takes neither a Name tag nor the marker of another stack for its own', async () => {
    const declare = (stack) => stack.add(aws.Vpc, 'main', { cidrBlock, tags: { Name: 'main' } });
    await foreignVpc({ Name: 'main' });
    await apply(stacks({ name: 'other' })(declare));
    assertPlan(await plan(stacks()(declare)), { 'aws.Vpc/main': 'create' });
  });

  it('makes no duplicate of an object whose marker somebody has removed', async () => {
    const stack = stacks()((stack) => stack.add(aws.Vpc, 'main', { cidrBlock }));
    await ec2.deleteTags({
      Resources: [await applied(stack)],
      Tags: [{ Key: 'trueup:stack' }, { Key: 'trueup:task' }],
    });
    assertPlan(await plan(stack), {});
  });

  it('stops if two objects carry its marker', async () => {
    const stack = stacks()((stack) => stack.add(aws.Vpc, 'main', { cidrBlock }));
    await foreignVpc(await tagsOf(await applied(stack)));
    await failure(destroy(stack), 'AMBIGUOUS');
  });

  for (const [Class, props] of [
    [aws.Vpc, { cidrBlock }],
    [aws.HostedZone, { zoneName: 'example.com' }],
  ] as any) {
    it(`moves the marker of a renamed ${Class.name}`, async () => {
      const version = stacks();
      const id = await applied(version((stack) => stack.add(Class, 'old', props)));
      await apply(
        version((stack) => stack.add(Class, 'new', props, { renamedFrom: 'old' })),
        { prune: true },
      );
      const forgetful = stacks()((stack) => stack.add(Class, 'new', props));
      expect(await applied(forgetful)).to.equal(id);
      expect((await destroy(forgetful)).summary.delete).to.equal(1);
    });
  }

  it('finds a zone whose run died before it was tagged', async () => {
    const declare = (stack) => stack.add(aws.HostedZone, 'example.com');
    intercept(/^POST .*\/tags\//, () => ({ status: 200, body: '<R/>' }));
    await apply(stacks()(declare));
    assertPlan(await plan(stacks()(declare)), {});
  });

  it('replaces a VPC and its subnet, new ones first', async () => {
    const version = stacks();
    const network = (octet) =>
      version((stack) => {
        const options = { replace: 'createFirst' } as const;
        const vpc = stack.add(
          aws.Vpc,
          'main',
          { cidrBlock: `10.${octet}.0.0/16`, enableDnsHostnames: true },
          options,
        );
        stack.add(aws.Subnet, 'a', { vpc, cidrBlock: `10.${octet}.1.0/24` }, options);
      });
    await apply(network(1));
    moto.calls = [];
    await apply(network(2));
    expect(writes()).to.eql([
      'CreateVpc',
      'ModifyVpcAttribute',
      'CreateSubnet',
      'DeleteSubnet',
      'DeleteVpc',
    ]);
    assertPlan(await plan(network(2)), {});
  });

  for (const how of ['id', 'findByTags']) {
    it(`never marks or deletes a VPC and a subnet that it uses by ${how}`, async () => {
      const id = await foreignVpc();
      const { SubnetId } = (await ec2.createSubnet({ VpcId: id, CidrBlock: '10.0.9.0/24' })).Subnet;
      await tag(SubnetId, { owner: 'them' });
      const shared = (id) => (how === 'id' ? { id } : { findByTags: { owner: 'them' } });
      const stack = stacks()((stack) => {
        const vpc = stack.add(aws.Vpc, 'shared', shared(id));
        const theirs = stack.add(aws.Subnet, 'shared', shared(SubnetId));
        stack.add(aws.RouteTable, 'own', { vpc, subnets: [theirs] });
      });
      await apply(stack);
      await destroy(stack);
      expect(writes()).to.eql([
        'CreateRouteTable',
        'AssociateRouteTable',
        'DisassociateRouteTable',
        'DeleteRouteTable',
      ]);
    });
  }

  it('neither creates nor deletes what is found by tags', async () => {
    const shared = (findByTags, options = {}) =>
      stacks()((stack) => stack.add(aws.Vpc, 'shared', { findByTags, cidrBlock }, options));
    await failure(apply(shared({ owner: 'them' })), 'NOT_FOUND', 'findByTags');
    await foreignVpc();
    await failure(apply(shared({ owner: 'th*' })), 'NOT_FOUND');
    await failure(apply(shared({})), 'INVALID_VALUE', 'would match anything');
    await failure(apply(shared({ owner: 'them' }, { absent: true })), 'DELETE_REFUSED', 'shared');
    expect(writes()).to.eql([]);
  });

  it("does not delete another stack's object, even if told to adopt it", async () => {
    await apply(stacks({ name: 'other' })((stack) => stack.add(aws.Queue, 'jobs')));
    const stack = stacks()((stack) => stack.add(aws.Queue, 'jobs', {}, { adopt: true }));
    await apply(stack);
    expect(reasons(await destroy(stack))).to.include('marker of the stack other');
    expect(callsTo('DeleteQueue')).to.eql([]);
  });

  it('does not delete a role that somebody else has made under the same name since', async () => {
    const stack = stacks()((stack) =>
      stack.add(aws.Role, 'ci', { assumeRolePolicyDocument: trust() }),
    );
    await apply(stack);
    await iam.deleteRole({ RoleName: 'ci' });
    await iam.createRole({ RoleName: 'ci', AssumeRolePolicyDocument: JSON.stringify(trust()) });
    await destroy(stack);
    expect((await iam.listRoles({})).Roles).to.have.length(1);
  });

  it('does not delete such a queue either', async () => {
    const stack = stacks()((stack) => stack.add(aws.Queue, 'jobs'));
    await sqs.deleteQueue({ QueueUrl: await applied(stack, 'url') });
    await sqs.createQueue({ QueueName: 'jobs' });
    await destroy(stack);
    expect((await sqs.listQueues({})).QueueUrls).to.have.length(1);
  });

  it('leaves its policies to a role that a foreign profile uses', async () => {
    const stack = stacks()((stack) =>
      stack.add(aws.Role, 'ci', {
        assumeRolePolicyDocument: trust(),
        inlinePolicies: { a: allow('s3:*') },
      }),
    );
    await apply(stack);
    await iam.createInstanceProfile({ InstanceProfileName: 'theirs' });
    await iam.addRoleToInstanceProfile({ InstanceProfileName: 'theirs', RoleName: 'ci' });
    expect(reasons(await destroy(stack))).to.include('instance profile theirs');
    expect((await iam.listRolePolicies({ RoleName: 'ci' })).PolicyNames).to.eql(['a']);
  });

  it("does not delete another stack's zone or S3 object either", async () => {
    const declare = (props, options) => (stack) => {
      stack.add(aws.HostedZone, 'example.com', props, options);
      const bucket = stack.add(aws.Bucket, 'assets');
      stack.add(aws.BucketObject, 'a', { bucket, key: 'a' }, options);
    };
    const id = await applied(stacks({ name: 'other' })(declare({}, {})));
    const stack = stacks()(declare({ id }, { adopt: true }));
    await apply(stack);
    expect(reasons(await destroy(stack)).match(/marker of the stack other/g)).to.have.length(2);
  });

  // Both create calls succeed on an object that exists.
  for (const [Class, make] of [
    [aws.Queue, () => sqs.createQueue({ QueueName: 'jobs' })],
    [aws.Bucket, () => createBucket('jobs')],
  ] as any) {
    it(`does not mark a ${Class.name} that somebody else has made since it looked`, async () => {
      const region = Class === aws.Bucket ? { region: 'us-east-1' } : {};
      const stack = stacks(region)((stack) => stack.add(Class, 'jobs'));
      intercept(/^GET|GetQueueUrl/, (call) => call.forward().finally(make), 1);
      await failure(apply(stack), 'OCCUPIED');
      expect(writes()).to.eql([]);
    });
  }

  it('keeps a profile, and its role, while an instance uses it', async () => {
    const stack = stacks()((stack) =>
      stack.add(aws.InstanceProfile, 'nodes', {
        role: stack.add(aws.Role, 'nodes', { assumeRolePolicyDocument: trust() }),
      }),
    );
    await apply(stack);
    const [{ InstanceId }] = (
      await ec2.runInstances({
        ImageId: await image(),
        MinCount: 1,
        MaxCount: 1,
        IamInstanceProfile: { Name: 'nodes' },
      })
    ).Instances;
    moto.calls = [];
    expect(reasons(await destroy(stack))).to.include(InstanceId);
    expect(writes()).to.eql([]);
    await ec2.terminateInstances({ InstanceIds: [InstanceId] });
    expect((await destroy(stack)).summary.delete).to.equal(2);
  });

  it('releases an address only once nothing holds it', async () => {
    const stack = stacks()((stack) => stack.add(aws.ElasticIp, 'nat'));
    await apply(stack);
    let looks = 0;
    intercept('DescribeAddresses', (call) =>
      call.params.has('AllocationId.1') && ++looks === 1
        ? {
            status: 200,
            body: '<R><addressesSet><item><associationId>a</associationId></item></addressesSet></R>',
          }
        : undefined,
    );
    intercept('ReleaseAddress', (call) => refusal(call, 'AuthFailure'), 1);
    expect((await destroy(stack)).summary.delete).to.equal(1);
    expect([looks, callsTo('ReleaseAddress').length]).to.eql([3, 2]);
  });

  describe('in Route 53', () => {
    const put = (HostedZoneId, Name) =>
      route53.changeResourceRecordSets({
        HostedZoneId,
        ChangeBatch: {
          Changes: [
            {
              Action: 'CREATE',
              ResourceRecordSet: {
                Name,
                Type: 'A',
                TTL: 5,
                ResourceRecords: [{ Value: '192.0.2.9' }],
              },
            },
          ],
        },
      });
    const names = async (HostedZoneId) =>
      (await route53.listResourceRecordSets({ HostedZoneId })).ResourceRecordSets.filter(
        ({ Type }) => Type === 'A',
      ).map(({ Name }) => Name);
    const zoneWith = (props, ...labels) =>
      stacks()((stack) => {
        const hostedZone = stack.add(aws.HostedZone, 'example.com', props);
        for (const label of labels)
          stack.add(aws.DnsRecord, label, {
            hostedZone,
            recordName: `${label}.example.com`,
            type: 'A',
            resourceRecords: ['192.0.2.1'],
          });
      });

    it('lets a zone and a record that were there before survive destroy', async () => {
      const id = (
        await route53.createHostedZone({ Name: 'example.com', CallerReference: 'x' })
      ).HostedZone.Id.split('/')[2];
      await put(id, 'old.example.com');
      const stack = zoneWith({ id }, 'old', 'new');
      expect((await apply(stack)).summary).to.include({ create: 1, update: 1 });
      await destroy(stack);
      expect(await names(id)).to.eql(['old.example.com.']);
    });

    it('keeps its own zone while that holds a foreign record', async () => {
      const stack = zoneWith({}, 'api');
      const id = await applied(stack);
      await put(id, 'theirs.example.com');
      expect(reasons(await destroy(stack))).to.include('A record theirs.example.com');
      expect(await names(id)).to.eql(['theirs.example.com.']);
    });

    it('finds a wildcard that comes back escaped, on a later page', async () => {
      const stack = zoneWith({}, '*');
      await apply(stack);
      const more =
        '<R><ResourceRecordSets/><IsTruncated>true</IsTruncated><NextRecordName>example.com</NextRecordName></R>';
      intercept(/^GET .*rrset/, (call) =>
        call.params.has('name')
          ? rewritten(call, (body) => body.replace('*', '\\052'))
          : { status: 200, body: more },
      );
      assertPlan(await plan(stack), {});
    });
  });

  describe('in S3', () => {
    const Bucket = 'assets';
    const withObject = (version, props, body: string | null = 'ours', more = {}) =>
      version((stack) =>
        stack.add(aws.BucketObject, 'a', {
          bucket: stack.add(aws.Bucket, Bucket, props),
          key: 'a',
          body,
          ...more,
        }),
      );
    const versions = async () =>
      ((await s3.listObjectVersions({ Bucket })).Versions ?? []).map(
        ({ Key, Size }) => `${Key} ${Size}`,
      );

    it('creates a bucket in us-east-1, which must not be named', async () => {
      await apply(withObject(stacks({ region: 'us-east-1' }), {}));
      expect(callsTo('PUT /assets/')[0].body).not.to.include('LocationConstraint');
    });

    it('never empties a bucket of foreign objects', async () => {
      const stack = withObject(stacks(), {});
      await apply(stack);
      await s3.putObject({ Bucket, Key: 'ab', Body: 'theirs' });
      expect(reasons(await destroy(stack))).to.include('holds ab');
      expect(await versions()).to.eql(['ab 6']);
    });

    it('keeps an older version that somebody else wrote, behind a delete marker', async () => {
      await createBucket(Bucket);
      await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
      await s3.putObject({ Bucket, Key: 'a', Body: 'theirs' });
      await s3.deleteObject({ Bucket, Key: 'a' });
      const stack = withObject(stacks(), {});
      await apply(stack);
      expect((await destroy(stack)).summary.delete).to.equal(1);
      expect(await versions()).to.eql(['a 6']);
      expect((await s3.listObjectsV2({ Bucket })).KeyCount).to.equal(0);
    });

    it('keeps a foreign version from before versioning, even of an adopted object', async () => {
      await createBucket(Bucket);
      await s3.putObject({ Bucket, Key: 'a', Body: 'theirs' });
      await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
      const stack = stacks()((stack) => {
        const bucket = stack.add(aws.Bucket, Bucket);
        stack.add(aws.BucketObject, 'a', { bucket, key: 'a' }, { adopt: true });
      });
      await apply(stack);
      expect((await destroy(stack)).summary.delete).to.equal(1);
      expect(await versions()).to.eql(['a 6']);
    });

    it('does not take the key a#b for a part of the key a', async () => {
      const object = (key) => aws.BucketObject.of(key, { bucket: aws.Bucket.of(Bucket), key });
      expect(await object('a#b').locate()).to.equal('s3://assets/a%23b');
      expect(await object('a%23b').locate()).to.equal('s3://assets/a%2523b');
    });

    it('does not take an object whose KMS key is gone for an absent one', async () => {
      await createBucket(Bucket);
      intercept('GET /assets/a', (call) => refusal(call, 'KMS.NotFoundException'));
      await failure(plan(withObject(stacks(), {})), 'TASK_FAILED', 'KMS.NotFoundException');
    });

    it('does not write over an object that somebody else has made since it looked', async () => {
      const theirs = () => s3.putObject({ Bucket, Key: 'a', Body: 'theirs' });
      intercept('PUT /assets/a', (call) => theirs().then(call.forward), 1);
      await failure(apply(withObject(stacks(), {})), 'OCCUPIED');
      expect(await versions()).to.eql(['a 6']);
    });

    it('reads again if an object changes while it is being written', async () => {
      const version = stacks();
      await apply(withObject(version, {}));
      intercept('PUT /assets/a', (call) => refusal(call, 'PreconditionFailed', 412), 1);
      await apply(withObject(version, {}, 'newer'));
      expect(await versions()).to.eql(['a 5']);
    });

    it('does not delete what somebody else has written over its object', async () => {
      const stack = withObject(stacks(), {});
      await apply(stack);
      await s3.putObject({ Bucket, Key: 'a', Body: 'theirs' });
      await destroy(stack);
      expect(await versions()).to.eql(['a 6']);
    });

    it('changes one header of a foreign object, keeps the rest, and never deletes it', async () => {
      await createBucket(Bucket);
      await s3.putObject({
        Bucket,
        Key: 'a',
        Body: 'theirs',
        Metadata: { by: 'them' },
        Expires: new Date(2e12),
        ServerSideEncryption: 'aws:kms',
        SSEKMSKeyId: 'key',
      });
      const stack = withObject(stacks(), {}, null, { contentType: 'text/plain' });
      await apply(stack);
      await destroy(stack);
      expect(await s3.headObject({ Bucket, Key: 'a' })).to.deep.include({
        ContentLength: 6,
        Expires: new Date(2e12),
        ContentType: 'text/plain',
        Metadata: { by: 'them' },
        SSEKMSKeyId: 'key',
      });
    });
  });
});
