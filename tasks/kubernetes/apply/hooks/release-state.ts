// Which of Helm's operations a run amounts to for a release.
import type { Context } from '../../../../src/index.js';
import { addressOfGroupKind } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import type { Json } from '../../client/plain-data.js';
import { whyKept } from '../policy/keep-marks.js';
import { resolveAddress } from '../object-name.js';
import { objectNameOf } from './hook-object.js';
import { eventsOf, hooksFor, kindOf, labelOf, type HookEvent, type Side } from './hook.js';
import { readLive, type ReleaseRecord } from './release-record.js';

export type Records = Readonly<Record<Side, ReleaseRecord | undefined>>;

/** A release that has objects but no record was installed by other means, such as Helm. */
export async function isInstalling(
  ctx: Context,
  { pre, post }: Records,
  witnesses: readonly Json[],
): Promise<boolean> {
  if (pre || post) return !post && pre?.installing === true;
  for (const witness of witnesses) if (await readLive(ctx, objectNameOf(witness))) return false;
  return true;
}

export interface DueHooks {
  readonly event: HookEvent;
  readonly hooks: readonly Json[];
}

/** The hooks that one side has to run. `changes` says that something in the release does. */
export function dueHooks(
  side: Side,
  hooks: readonly Json[],
  state: { installing: boolean; hasRun: boolean; changes: boolean },
): DueHooks {
  const event: HookEvent = `${side}-${state.installing ? 'install' : 'upgrade'}`;
  const all = hooksFor(hooks, event);
  if (state.installing && !state.hasRun) return { event, hooks: all };
  // An install that is taken up again repeats only the hooks that are written to be repeated.
  const repeatable = all.filter((hook) => eventsOf(hook)?.includes(`${side}-upgrade`));
  return { event, hooks: state.changes ? repeatable : [] };
}

/** One of the release's objects that a task still declares or needs. */
export async function findDeclared(
  ctx: Context,
  { members }: ReleaseRecord,
): Promise<string | undefined> {
  const fallback = await ctx.use(Kubernetes).defaultNamespace();
  for (const [kind = '', namespace, name = ''] of members.map((id) => id.split('/'))) {
    for (const scope of [namespace || fallback, undefined])
      if (ctx.neededBy(await addressOfGroupKind(ctx, kind, scope, name))) return `${kind} ${name}`;
  }
  return undefined;
}

/** One of the release's objects that is still declared, or outlasts the run without a mark to keep it. */
export async function findRemaining(
  ctx: Context,
  record: ReleaseRecord,
  doomed: ReadonlySet<string>,
): Promise<string | undefined> {
  const declared = await findDeclared(ctx, record);
  if (declared) return declared;
  for (const witness of record.witnesses) {
    const name = objectNameOf(witness);
    const live = doomed.has(await resolveAddress(ctx, name))
      ? undefined
      : await readLive(ctx, name);
    if (live && !whyKept(kindOf(witness), [live])) return labelOf(witness);
  }
  return undefined;
}
