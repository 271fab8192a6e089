import { TrueupError, type Context } from '../../../src/index.js';
import { digest } from '../client/api.js';

/** Values by key. Keys that start with `aws:` or `trueup:` are reserved. */
export type Tags = Record<string, string>;

export const STACK_TAG = 'trueup:stack';
export const TASK_TAG = 'trueup:task';
export const RESERVED_TAGS = /^(?:aws|trueup):/i;

/** The task's key, or a hash of one that some service would refuse as a tag's value. */
export const taskTagValue = ({ task }: Context): string =>
  /^[\w.:/=+@-]{1,256}$/.test(task) ? task : digest(task);

export const markerOf = (ctx: Context): Tags => ({
  [STACK_TAG]: ctx.stack,
  [TASK_TAG]: taskTagValue(ctx),
});

/** Refuses to delete what is marked as another stack's. `marker` says where the mark is. */
export function checkOwner(ctx: Context, owner: string | undefined, marker: string): void {
  if (owner === undefined || owner === ctx.stack) return;
  throw new TrueupError('DELETE_REFUSED', `It carries the marker of the stack ${owner}.`, {
    hint: `Delete it through that stack, or remove ${marker}.`,
  });
}

export const hasTags = (tags: Tags | undefined, wanted: Tags): boolean =>
  Object.entries(wanted).every(([key, value]) => tags?.[key] === value);

export const tagList = (tags: Tags): { Key: string; Value: string }[] =>
  Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

export const tagMap = (list: readonly { Key?: string; Value?: string }[] = []): Tags =>
  Object.fromEntries(list.map(({ Key = '', Value = '' }) => [Key, Value]));

/** Tags as EC2's create calls take them. */
export const tagSpecifications = <const Type extends string>(
  ResourceType: Type,
  tags: Tags,
): { ResourceType: Type; Tags: { Key: string; Value: string }[] }[] => [
  { ResourceType, Tags: tagList(tags) },
];
