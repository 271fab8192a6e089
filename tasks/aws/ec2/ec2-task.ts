import { field, isKnown, t, TrueupError, type Context } from '../../../src/index.js';
import { ec2, sharedRead } from '../client/api.js';
import { TaggedTask, type Tagged } from '../base/tagged-task.js';
import { hasMarker, hasTags, STACK_TAG, tagList, taskTags, type Tags } from '../base/tags.js';

export interface Ec2Object extends Tagged {
  id?: string | undefined;
}

/** What a describe call is to match. Without filters it lists every object of its kind. */
export interface Query {
  Filters?: { Name: string; Values: string[] }[];
}

const byTags = (tags: Tags): Query => ({
  Filters: Object.entries(tags).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] })),
});

export const setEc2Tags = (ctx: Context, id: string, tags: Tags): Promise<unknown> =>
  ec2(ctx).createTags({ Resources: [id], Tags: tagList(tags) });

export const removeEc2Tags = (ctx: Context, id: string, keys: string[]): Promise<unknown> =>
  ec2(ctx).deleteTags({ Resources: [id], Tags: keys.map((Key) => ({ Key })) });

/** An EC2 object without a unique name. It is found by its marker, never by its `Name` tag. */
export abstract class Ec2Task extends TaggedTask {
  /** Set it to use an object that exists. That one is not deleted, unless it is adopted. */
  @field(t.string, { id: true }) id?: string;

  /** The filter of the describe call that matches an ID. */
  protected abstract readonly idFilter: string;

  /**
   * Lists the objects that match. Tasks share the result, so it must not depend on their fields.
   */
  protected abstract describe(
    ctx: Context,
    query: Query,
    signal: AbortSignal,
  ): Promise<Ec2Object[] | undefined>;

  /** Tags to find the object by, in place of the marker. */
  protected searchTags?(): Tags | undefined;

  async find(ctx: Context): Promise<Ec2Object[]> {
    const { id } = this;
    const search = this.searchTags?.();
    if (!isKnown(search)) throw new TrueupError('UNKNOWN_VALUE', 'Its tags are not known yet.');
    const tags = search ?? taskTags(ctx);
    const exact =
      id === undefined ? byTags(tags) : { Filters: [{ Name: this.idFilter, Values: [id] }] };
    const among = async (scope: string, query: Query): Promise<Ec2Object[]> => {
      const listed = await sharedRead(ctx, `${this.idFilter} ${scope}`, (signal, single) =>
        this.describe(ctx, single ? exact : query, signal),
      );
      // EC2's filters treat * and ? as wildcards, so check each result for an exact match.
      return (listed ?? []).filter((one) => {
        if (id !== undefined) return one.id === id;
        return search ? hasTags(one.tags, search) : hasMarker(ctx, one.tags);
      });
    };
    if (search) return among('all', {});
    const own = await among('own', byTags({ [STACK_TAG]: ctx.stack }));
    return own.length === 0 && id !== undefined && ctx.phase === 'plan' ? among('all', {}) : own;
  }

  protected setTags(ctx: Context, tags: Tags, { id }: Ec2Object): Promise<unknown> {
    return setEc2Tags(ctx, id!, tags);
  }

  protected removeTags(ctx: Context, keys: string[], { id }: Ec2Object): Promise<unknown> {
    return removeEc2Tags(ctx, id!, keys);
  }
}
