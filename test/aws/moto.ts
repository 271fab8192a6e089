import { once } from 'node:events';
import { createServer, request, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Stack } from '../../src/index.js';
import { MemoryInventory } from '../../src/testing/index.js';
import { Aws } from '../../tasks/aws/index.js';
import { Clients, operations, type AwsService } from '../../tasks/aws/client/clients.js';
import { afterAll } from '../support/hooks.js';
import { condaPrograms } from '../support/servers.js';
import { MOTO_PACKAGES, motoEnv, REGION, startMoto } from './moto-server.js';

export const ACCOUNT = '123456789012';
export { REGION };

export interface Answer {
  status: number;
  headers?: IncomingHttpHeaders;
  body: string | Buffer;
}

/** A request on its way to moto. */
export interface Call {
  /** Such as `CreateVpc`, or for S3 and Route 53, `PUT /bucket/key`. */
  name: string;
  params: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: string;
  forward(): Promise<Answer>;
}

type Interceptor = (call: Call) => Answer | undefined | Promise<Answer | undefined>;

/** moto, behind a proxy that records calls and can answer in its place. */
export const moto = {
  /** The proxy. */
  endpoint: '',
  /** moto itself, for what a test does behind trueup's back. */
  direct: '',
  calls: [] as Call[],
  interceptors: [] as Interceptor[],
  /** Keeps every client, also in a child process, away from real credentials and real AWS. */
  env: {} as Record<string, string>,
};

/** Answers calls of this name, where `answer` returns something. It lasts for one test. */
export function intercept(name: string | RegExp, answer: Interceptor, times = Infinity) {
  moto.interceptors.push((call) => {
    const matches = typeof name === 'string' ? call.name === name : name.test(call.name);
    return matches && times-- > 0 ? answer(call) : undefined;
  });
}

export const callsTo = (name: string) => moto.calls.filter((call) => call.name === name);

export const writes = () =>
  moto.calls.map(({ name }) => name).filter((name) => !/^(Describe|Get|List|GET|HEAD)/.test(name));

/** An error that the clients of EC2, of IAM and Auto Scaling, and of S3 can each read. */
export function refusal(call: Call, code: string, status = 400, message = code): Answer {
  const error = `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;
  if (call.headers.authorization?.includes('/s3/')) return { status, body: error };
  if (call.headers.authorization?.includes('/ec2/'))
    return { status, body: `<Response><Errors>${error}</Errors></Response>` };
  return { status, body: `<ErrorResponse>${error}</ErrorResponse>` };
}

/** moto's own answer, edited. */
export async function rewritten(call: Call, edit: (body: string) => string): Promise<Answer> {
  const answer = await call.forward();
  return { ...answer, body: edit(answer.body.toString()) };
}

/** Where moto is unlike AWS in a way that any test would meet. */
const CORRECTIONS: Record<string, (call: Call) => Promise<Answer>> = {
  // It keeps the address of a deleted gateway associated.
  async DeleteNatGateway(call) {
    const { NatGateways } = await ec2.describeNatGateways({
      NatGatewayIds: [call.params.get('NatGatewayId')],
    });
    const [
      {
        State,
        NatGatewayAddresses: [{ AssociationId }],
      },
    ] = NatGateways;
    if (State !== 'deleted' && AssociationId) await ec2.disassociateAddress({ AssociationId });
    return call.forward();
  },
  // It reports the tags that a template was created with.
  async DescribeLaunchTemplates(call) {
    const { Tags } = await ec2.describeTags({});
    const current = (id: string) =>
      Tags.filter(({ ResourceId }) => ResourceId === id)
        .map(({ Key, Value }) => `<item><key>${Key}</key><value>${Value}</value></item>`)
        .join('');
    return rewritten(call, (body) =>
      body
        .replace(/<tagSet>.*?<\/tagSet>|<tagSet\/>/gs, '')
        .replace(
          /<launchTemplateId>(.*?)<\/launchTemplateId>/g,
          (all, id) => `${all}<tagSet>${current(id)}</tagSet>`,
        ),
    );
  },
};

const proxy = createServer(async (incoming, outgoing) => {
  const { method, url = '', headers } = incoming;
  const body = await buffer(incoming).catch(() => Buffer.alloc(0));
  const params = new URLSearchParams(url === '/' ? body.toString() : url.split('?')[1]);
  const forward = async () => {
    const sent = request(moto.direct + url, { method, headers: without(headers, 'expect') });
    const [answer] = await once(sent.end(body), 'response');
    return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
  };
  const name =
    String(headers['x-amz-target'] ?? '').split('.')[1] ??
    params.get('Action') ??
    `${method} ${url.split('?')[0]}`;
  const call = { name, params, headers, body: body.toString(), forward };
  moto.calls.push(call);
  try {
    let answer: Answer | undefined;
    for (const interceptor of moto.interceptors) answer ??= await interceptor(call);
    answer ??= await (CORRECTIONS[name]?.(call) ?? forward());
    const length = method === 'HEAD' ? {} : { 'content-length': Buffer.byteLength(answer.body) };
    const passed = without(answer.headers ?? {}, 'connection', 'transfer-encoding');
    outgoing.writeHead(answer.status, { ...passed, ...length }).end(answer.body);
  } catch {
    // An interceptor throws to have the answer lost.
    outgoing.destroy();
  }
});

const without = (headers: IncomingHttpHeaders, ...names: string[]) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !names.includes(name)));

let stop: (() => Promise<void>) | undefined;
let clients: Clients;

async function start(suite: Mocha.Context) {
  ({ endpoint: moto.direct, stop } = await startMoto(condaPrograms(suite, ...MOTO_PACKAGES)));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  moto.endpoint = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  moto.env = motoEnv(moto.endpoint);
  for (const name of Object.keys(process.env))
    if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, moto.env);
  clients = new Clients({ region: REGION, endpoint: moto.direct }, 1);
}

afterAll(async () => {
  await clients?.close();
  proxy.close().closeAllConnections();
  await stop?.();
});

/** Gives each test of the enclosing suite an empty account. All suites share one server. */
export function useMoto() {
  before(async function () {
    if (!stop) await start(this);
  });
  beforeEach(async () => {
    await fetch(`${moto.direct}/moto-api/reset`, { method: 'POST' });
    moto.calls = [];
    moto.interceptors = [];
  });
}

/** The SDK, for looking and meddling. Its calls are not recorded. */
const sdk = (service: AwsService) =>
  operations<any>((operation, input) => clients.call(service, operation, input));
export const [ec2, iam, s3, sqs] = [sdk('ec2'), sdk('iam'), sdk('s3'), sdk('sqs')];
export const [autoScaling, route53] = [sdk('auto-scaling'), sdk('route-53')];

export const connect = (options = {}) =>
  new Aws({ region: REGION, endpoint: moto.endpoint, consistencyWindow: 0, ...options });

/** Returns a maker of successive versions of one stack, which share an inventory. */
export function stacks({
  name = 'web',
  inventory = new MemoryInventory() as any,
  ...options
} = {}) {
  return (declare: (stack: Stack) => unknown = () => {}) => {
    const stack = new Stack(name, { connections: [connect(options)], inventory });
    declare(stack);
    return stack;
  };
}

export const allow = (Action: string | string[], rest: object = { Resource: '*' }) => ({
  Version: '2012-10-17',
  Statement: [{ Effect: 'Allow', Action, ...rest }],
});

export const trust = (Service = 'ec2.amazonaws.com') =>
  allow('sts:AssumeRole', { Principal: { Service } });

/** moto checks that a group's image exists. */
export const image = async (Name = 'image'): Promise<string> =>
  (await ec2.registerImage({ Name })).ImageId;

export const createBucket = (Bucket: string) =>
  s3.createBucket({ Bucket, CreateBucketConfiguration: { LocationConstraint: REGION } });
