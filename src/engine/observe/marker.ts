import type { Context } from '../../model/base-classes.js';
import { READ_MARKER, type Installation } from '../../model/ownership.js';
import type { Task } from '../../model/task.js';
import type { Resolved } from '../../values/resolve.js';

/** What an object's marker says. */
export interface Marker {
  /** Whether it has this stack's marker. Undefined if its type has no markers. */
  readonly isOwn: boolean | undefined;
  /** It names this very installation, and adoption would have rewritten it. */
  readonly isProof: boolean;
  /** The installation that it names, if that is another one. */
  readonly other: Installation | undefined;
}

export const NO_MARKER: Marker = { isOwn: undefined, isProof: false, other: undefined };

export const hasMarkers = (task: Task): boolean =>
  task.isMarked !== undefined || task[READ_MARKER] !== undefined;

/** A marker without a place, as release 0.1 wrote it, counts for every installation of its stack. */
export function markerOn(instance: Task, { values }: Resolved, ctx: Context): Marker {
  if (!hasMarkers(instance)) return NO_MARKER;
  const named = instance[READ_MARKER]?.(ctx, values);
  const { stack, place } = ctx.installation;
  if (named && (named.stack !== stack || (named.place ?? place) !== place)) {
    const other = { stack: named.stack, ...(named.place !== undefined && { place: named.place }) };
    return { isOwn: false, isProof: false, other };
  }
  const isOwn = instance.isMarked?.(ctx, values) ?? named !== undefined;
  return { isOwn, isProof: named !== undefined && named.place === place, other: undefined };
}

/** Whether the object has the marker that a task with another key gave it. */
export function isMarkedFor(key: string, instance: Task, actual: Resolved, ctx: Context): boolean {
  const asFormerTask = new Proxy(ctx, {
    get(target, name): unknown {
      const member: unknown = name === 'task' ? key : Reflect.get(target, name);
      return typeof member === 'function' ? member.bind(target) : member;
    },
  });
  return markerOn(instance, actual, asFormerTask).isOwn === true;
}
