// What a hook may do to an object that stands in its place.
import { TrueupError, type Context } from '../../../../src/index.js';
import type { Kind } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { textAt, valueAt, type Json } from '../../client/plain-data.js';
import { listOf } from '../policy/annotations.js';
import { isProtected, whyKept } from '../policy/keep-marks.js';
import { markerOf } from '../marker.js';
import { resolveRef, type ObjectName } from '../object-name.js';
import { IGNORE } from '../policy/policy.js';
import { objectPath, readObject, type ObjectRef } from '../read-object.js';
import {
  deletePoliciesOf,
  holdsData,
  HOOK,
  kindOf,
  labelOf,
  nameOf,
  runsToCompletion,
} from './hook.js';

export const objectNameOf = (object: Json): ObjectName => ({
  kind: { apiVersion: object.apiVersion, kind: object.kind } as Kind,
  name: nameOf(object),
  namespace: textAt(object, 'metadata', 'namespace'),
  namespaceInName: undefined,
});

export type Treatment = 'create' | 'recreate' | 'update' | 'leave';

const isHook = (live: Json): boolean => textAt(live, 'metadata', 'annotations', HOOK) !== undefined;

/** Whether no delete policy applies. A Job has to go in order to run again, whatever its keep marks. */
export function isHeld(hook: Json, live: Json): boolean {
  const kind = kindOf(hook);
  if (holdsData(kind) || isProtected([hook, live])) return true;
  return (
    !runsToCompletion(kind) && (!isHook(live) || whyKept(undefined, [hook, live]) !== undefined)
  );
}

function treatmentOf(hook: Json, live: Json): Treatment {
  const kind = kindOf(hook);
  if (runsToCompletion(kind)) return 'recreate';
  const isFixed = holdsData(kind) || isProtected([hook, live]) || listOf(hook, IGNORE).length > 0;
  if (isFixed || !isHook(live)) return 'leave';
  // An update gives these the same contents as a new one, and keeps the keys that others have added.
  const takesUpdate =
    ['ConfigMap', 'Secret'].includes(kind) &&
    !live.immutable &&
    (hook.type ?? live.type) === live.type;
  return takesUpdate || isHeld(hook, live) ? 'update' : 'recreate';
}

/** What stands where the hook goes, and what is to become of it. Throws if that is not allowed. */
export async function findEarlier(
  ctx: Context,
  hook: Json,
  ref: ObjectRef,
): Promise<{ live: Json | undefined; treatment: Treatment }> {
  const live = await ctx.use(Kubernetes).get(objectPath(ref), ctx.signal);
  if (!live) return { live, treatment: 'create' };
  const treatment = treatmentOf(hook, live);
  const { stack, place = ctx.installation.place } = markerOf(live) ?? {};
  const isOwn = stack === ctx.stack && place === ctx.installation.place;
  if (!holdsData(kindOf(hook)) && !isOwn && (stack !== undefined || !isHook(live))) {
    const whose = stack ? `belongs to the stack ${stack}` : 'is no hook';
    throw new TrueupError(
      'OCCUPIED',
      `The hook ${labelOf(hook)} has the name of an object that ${whose}.`,
      {
        hint: 'Rename one of the two, or delete that object.',
      },
    );
  }
  if (treatment === 'recreate' && isHeld(hook, live)) {
    throw new TrueupError(
      'PROTECTED',
      `To run the hook ${labelOf(hook)}, a protected one would be deleted.`,
      {
        hint: 'Delete that object, or give the hook the annotation trueup/protect: "false".',
      },
    );
  }
  if (treatment === 'leave' && !holdsData(kindOf(hook)))
    ctx.notice(`${labelOf(hook)} is used as it is. To have the hook write it, delete it first.`);
  return { live, treatment };
}

/** Whether a Secret that an earlier run of this hook left has other values. No digest can tell that. */
export async function hasOtherValues(ctx: Context, hook: Json): Promise<boolean> {
  if (kindOf(hook) !== 'Secret' || deletePoliciesOf(hook).includes('hook-succeeded')) return false;
  const ref = await resolveRef(ctx, objectNameOf(hook));
  const live = ref && (await readObject(ctx, ref));
  if (!live || treatmentOf(hook, live) === 'leave') return false;
  const differs = (field: string, encoding: BufferEncoding): boolean =>
    Object.entries(valueAt(hook, field) ?? {}).some(
      ([key, value]) =>
        value !== '' &&
        (field === 'stringData' || valueAt(hook, 'stringData', key) === undefined) &&
        Buffer.from(String(value), encoding).toString('base64') !== valueAt(live, 'data', key),
    );
  return differs('data', 'base64') || differs('stringData', 'utf8');
}
