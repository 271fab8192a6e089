import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { MemoryInventory } from '../../../src/testing/index.js';
import { tagMap } from '../../../tasks/aws/base/tags.js';
import * as aws from '../../../tasks/aws/index.js';
import { actions, failure, messages } from '../../support/expect.js';
import { applied, tagsOf } from '../fixtures.js';
import {
  createBucket,
  intercept,
  moto,
  refusal,
  REGION,
  route53,
  s3,
  sqs,
  stacks,
  useMoto,
  writes,
} from '../moto.js';

const cidrBlock = '10.0.0.0/16';
const ADOPT = { adopt: true };

/** Versions of a stack whose inventory says that it is at this place. */
function installation(name: string, place?: string) {
  const inventory = Object.assign(new MemoryInventory(), place && { place: async () => place });
  return stacks({ name, inventory });
}

const markerIn = (tags) => [tags['trueup:stack'], tags['trueup:place']];
const vpc = (props?: object, options?: object) => (stack) =>
  stack.add(aws.Vpc, 'main', { cidrBlock, ...props }, options);

/** How to declare an object of each sort, and to read its marker. `id` is for those that need one. */
const SORTS = {
  Vpc: {
    declare: (id, options) => vpc({ id }, options),
    marker: async (id) => markerIn(await tagsOf(id)),
  },
  Queue: {
    declare: (_, options) => (stack) => stack.add(aws.Queue, 'jobs', {}, options),
    async marker() {
      const { QueueUrl } = await sqs.getQueueUrl({ QueueName: 'jobs' });
      return markerIn((await sqs.listQueueTags({ QueueUrl })).Tags);
    },
  },
  HostedZone: {
    declare: (id, options) => (stack) => stack.add(aws.HostedZone, 'example.com', { id }, options),
    async marker(ResourceId) {
      const found = await route53.listTagsForResource({ ResourceType: 'hostedzone', ResourceId });
      return markerIn(tagMap(found.ResourceTagSet.Tags));
    },
  },
  BucketObject: {
    declare: (_, options) => (stack) => {
      const bucket = stack.add(aws.Bucket, 'assets');
      stack.add(aws.BucketObject, 'a', { bucket, key: 'a b/ü+?' }, options);
    },
    async marker() {
      const { Metadata } = await s3.headObject({ Bucket: 'assets', Key: 'a b/ü+?' });
      return [Metadata['trueup-stack'], Metadata['trueup-place']];
    },
  },
};

describe('aws: the marker', () => {
  useMoto();

  for (const [sort, { declare, marker }] of Object.entries(SORTS)) {
    it(`of a ${sort} passes on with each adoption, and the former owners let go`, async () => {
      await createBucket('assets');
      const first = installation('web', 'prod');
      const id = await applied(first(declare(undefined, {})));
      expect(await marker(id)).to.eql(['web', 'prod']);

      const [second, third] = [installation('web', 'staging'), installation('api')];
      expect(messages(await plan(second(declare(id, {}))))).to.include('web (prod)');
      await apply(second(declare(id, ADOPT)));
      expect(await marker(id)).to.eql(['web', 'staging']);
      await apply(third(declare(id, ADOPT)));
      expect(await marker(id)).to.eql(['api', undefined]);
      expect((await plan(third(declare(id, ADOPT)))).hasChanges).to.equal(false);

      for (const former of [first, second])
        expect(messages(await destroy(former()))).to.include('the stack api');
      expect(await marker(id)).to.eql(['api', undefined]);
      expect((await destroy(third())).summary.delete).to.equal(1);
    });
  }

  it('stays without a place if it had none', async () => {
    const id = await applied(installation('web')(vpc()));
    const shared = installation('web', 'prod');
    expect((await plan(shared(vpc({}, ADOPT)))).hasChanges).to.equal(false);
    await apply(shared(vpc({ tags: { a: '1' } })));
    await apply(
      shared((stack) => stack.add(aws.Vpc, 'new', { tags: { a: '1' } }, { renamedFrom: 'main' })),
    );
    expect(await tagsOf(id)).to.have.keys('a', 'trueup:stack', 'trueup:task');
    expect((await destroy(shared())).summary.delete).to.equal(1);
  });

  it('gives each installation its own of the objects that have no unique name', async () => {
    const [prod, staging] = [installation('web', 'prod'), installation('web', 'sta,ging')];
    const ids = [await applied(prod(vpc())), await applied(staging(vpc()))];
    expect(ids[0]).not.to.equal(ids[1]);
    expect((await tagsOf(ids[1]))['trueup:place']).to.match(/^[\da-f]{32}$/);
    expect(await applied(installation('web', 'sta,ging')(vpc()))).to.equal(ids[1]);
    expect((await destroy(staging())).summary.delete).to.equal(1);
    expect((await plan(prod(vpc()))).hasChanges).to.equal(false);
  });

  it('tells whose a zone is before it is tagged', async () => {
    const zone = SORTS.HostedZone.declare(undefined, {});
    intercept(/^POST .*tags\/hostedzone/, (call) => refusal(call, 'InvalidInput'), 1);
    await failure(apply(installation('web', 'prod')(zone)), 'TASK_FAILED');
    const [{ CallerReference }] = (await route53.listHostedZones({})).HostedZones;
    expect(CallerReference).to.have.length.at.most(128);
    expect((await plan(installation('web', 'prod')(zone))).summary.create).to.equal(0);
    expect((await plan(installation('web', 'staging')(zone))).summary.create).to.equal(1);
  });

  it("of a bucket outlasts the same run's change to its tags", async () => {
    const bucket = (tags, options?) => (stack) =>
      stack.add(aws.Bucket, 'assets', { tags }, options);
    await apply(installation('web', 'prod')(bucket({ a: '1' })));
    await apply(installation('api')(bucket({ b: '2' }, ADOPT)));
    expect(tagMap((await s3.getBucketTagging({ Bucket: 'assets' })).TagSet)).to.eql({
      a: '1',
      b: '2',
      'trueup:stack': 'api',
      'trueup:task': 'aws.Bucket/assets',
    });
  });

  it('is all that adoption changes of an S3 object', async () => {
    const location = { Bucket: 'assets', Key: 'a b/ü+?' };
    const headers = { ContentType: 'text/css', CacheControl: 'no-cache', ContentLanguage: 'de' };
    await createBucket('assets');
    const rest = { Body: 'text', Metadata: { a: '1' }, Tagging: 'b=2', ACL: 'public-read' };
    await s3.putObject({ ...location, ...headers, ...rest });
    const { Grants } = await s3.getObjectAcl(location);
    await apply(installation('web')(SORTS.BucketObject.declare(undefined, ADOPT)));
    const found = await s3.getObject(location);
    expect(found).to.deep.include({ ...headers, Metadata: { a: '1', 'trueup-stack': 'web' } });
    expect(await found.Body.transformToString()).to.equal('text');
    expect(tagMap((await s3.getObjectTagging(location)).TagSet)).to.eql({ b: '2' });
    expect((await s3.getObjectAcl(location)).Grants).to.have.deep.members(Grants);
  });

  it('is left alone on what is found by its tags, even with adopt', async () => {
    const id = await applied(installation('net', 'prod')(vpc({ tags: { tier: 'shared' } })));
    const stack = installation('web', 'prod')(vpc({ findByTags: { tier: 'shared' } }, ADOPT));
    moto.calls = [];
    await apply(stack);
    expect((await plan(stack)).hasChanges).to.equal(false);
    await destroy(stack);
    expect(writes()).to.eql([]);
    expect(markerIn(await tagsOf(id))).to.eql(['net', 'prod']);
  });

  it('counts against the limit of 50 tags', async () => {
    const tagged = (length: number) =>
      vpc({ tags: Object.fromEntries(Array.from({ length }, (_, i) => [`t${i}`, ''])) });
    const [local, shared] = [installation('web'), installation('web', 'prod')];
    await failure(plan(local(tagged(49))), 'INVALID_VALUE', '51 tags, 2 of them');
    await failure(plan(shared(tagged(48))), 'INVALID_VALUE', '51 tags, 3 of them');
    await apply(local(tagged(48)));
    expect(actions(await plan(shared(tagged(48))))).to.eql([]);
    await failure(plan(local(tagged(49))), 'INVALID_VALUE', '51 tags');
  });
});

describe("aws: an S3Inventory's neighbours", () => {
  useMoto();
  beforeEach(() => createBucket('state'));
  const store = (prefix = '/team/') =>
    new aws.S3Inventory({ bucket: 'state', prefix, region: REGION, endpoint: moto.endpoint });

  it('are the other stacks under its prefix', async () => {
    for (const name of ['web', 'api', 'db']) await store().write(name, `${name}\n`);
    await store().append('api', 'more\n');
    await store('team/inner').write('deeper', 'text');
    await store('').write('top', 'text');
    const place = 's3://state/team';
    expect(await store().place()).to.equal(place);
    expect(await store().readOthers('web')).to.eql([
      { stack: 'api', place, text: 'api\nmore\n' },
      { stack: 'db', place, text: 'db\n' },
    ]);
    expect(await store('').readOthers('web')).to.eql([
      { stack: 'top', place: 's3://state', text: 'text' },
    ]);
  });

  it('leave out what the credentials may not read, but no other failure is passed over', async () => {
    for (const name of ['api', 'db']) await store().write(name, name);
    const denied = (call) => refusal(call, 'AccessDenied', 403);
    intercept('GET /state/team/api/inventory', denied, 1);
    expect((await store().readOthers('web')).map(({ stack }) => stack)).to.eql(['db']);
    intercept(/^GET \/state\/?$/, denied, 1);
    expect(await store().readOthers('web')).to.eql([]);
    intercept(/^GET \/state\/?$/, (call) => refusal(call, 'InvalidRequest'), 1);
    expect(await store().readOthers('web').catch(String)).to.include('InvalidRequest');
  });

  it('keep a DNS record, which has no marker, that one of them has adopted', async () => {
    const zone = await route53.createHostedZone({ Name: 'example.com', CallerReference: 'x' });
    const id = zone.HostedZone.Id.split('/').at(-1);
    const record = (options?) => (stack) => {
      const hostedZone = stack.add(aws.HostedZone, 'example.com', { id });
      const props = { recordName: 'a.example.com', type: 'A', resourceRecords: ['10.0.0.1'] };
      stack.add(aws.DnsRecord, 'a', { hostedZone, ...props, ttl: 60 }, options);
    };
    const [web, api] = ['web', 'api'].map((name) => stacks({ name, inventory: store() }));
    await apply(web!(record()));
    await apply(api!(record(ADOPT)));
    const result = await destroy(web!());
    expect(result.summary.delete).to.equal(0);
    expect(messages(result)).to.include('the stack api (s3://state/team)');
  });
});
