// No type of this file may show in the pack's public classes: users would have to install every client.
import { createHash } from 'node:crypto';
import type { AutoScaling } from '@aws-sdk/client-auto-scaling';
import type { EC2 } from '@aws-sdk/client-ec2';
import type { IAM } from '@aws-sdk/client-iam';
import type { Route53 } from '@aws-sdk/client-route-53';
import type { S3 } from '@aws-sdk/client-s3';
import type { SQS } from '@aws-sdk/client-sqs';
import { milliseconds, waitFor, type Context, type Duration } from '../../../src/index.js';
import { Aws } from './aws.js';
import { operations, type AwsService } from './clients.js';

const api =
  <Api>(service: AwsService) =>
  (ctx: Context, signal?: AbortSignal): Api =>
    operations((operation, input) => ctx.use(Aws).call(ctx, service, operation, input, signal));

export const autoScaling = api<AutoScaling>('auto-scaling');
export const ec2 = api<EC2>('ec2');
export const iam = api<IAM>('iam');
export const route53 = api<Route53>('route-53');
export const sqs = api<SQS>('sqs');

/** Bucket names are global, so each call says whose bucket it means. */
export const s3 = (ctx: Context): S3 =>
  operations(async (operation, input) => {
    const aws = ctx.use(Aws);
    return aws.call(ctx, 's3', operation, { ExpectedBucketOwner: await aws.account(), ...input });
  });

/**
 * A plan lists a kind of object once for all its tasks. An apply has to see its own writes, so there
 * `read` is called each time, with `narrow`, and should ask for this task's object alone.
 */
export function listing<T>(
  ctx: Context,
  key: string,
  read: (signal: AbortSignal, narrow: boolean) => Promise<T>,
): Promise<T> {
  ctx.use(Aws);
  if (ctx.phase !== 'plan') return read(ctx.signal, true);
  return ctx.share(`aws ${key}`, (signal) => read(signal, false));
}

export const digest = (...parts: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

/** Adds an idempotency token. It covers the input, since AWS refuses a used one with other input. */
export function once<const Input extends object>(
  ctx: Context,
  input: Input,
  salt = '',
): Input & { ClientToken: string } {
  return { ...input, ClientToken: digest(ctx.idempotencyToken, input, salt) };
}

/**
 * Creates an object with an idempotency token. The token of an earlier run brings back that run's
 * object even if it has failed or been deleted, and then another token is tried.
 */
export async function createOnce<const Input extends object>(
  ctx: Context,
  input: Input,
  create: (input: Input) => Promise<{ id: string | undefined; hasEnded: boolean }>,
): Promise<{ id: string | undefined }> {
  for (let ended: string | undefined; ;) {
    const { id, hasEnded } = await create(once(ctx, input, ended));
    if (!hasEnded || id === ended) return { id };
    ended = id;
  }
}

/** Waits for reads to show a write, but only so long: a lasting difference is for the engine to report. */
export async function catchUp(
  ctx: Context,
  isVisible: () => Promise<boolean>,
  limit: Duration = ctx.use(Aws).consistencyWindow,
): Promise<void> {
  const end = performance.now() + milliseconds(limit);
  const isOver = async (): Promise<boolean> => performance.now() >= end || isVisible();
  await waitFor('reads to show the write', isOver, { signal: ctx.signal });
}

/** The address of an object that every region of the account reaches. */
export const globalAddress = async (ctx: Context, path: string): Promise<string> =>
  `aws://${await ctx.use(Aws).account()}/${path}`;
