// A write that was cut short may leave scraps beside its object. No later write need come to remove
// them, since the object may be complete, or its task reverted or dropped.
import { messageOf } from '../../core/errors.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { CLEAN_UP } from '../../model/connections/clean-up.js';
import { mayWrite } from '../../model/task-options.js';
import type { Task } from '../../model/task.js';
import type { ExecutionPlan } from '../plan/execution-plan.js';
import { subjectOfOrphan } from '../plan/orphans/orphan.js';
import { subjectOf, type Subject } from '../run/task-context.js';
import { visitToWrite, type WritingContext, type WritingRun } from './writing-context.js';

interface UnfinishedWrite {
  readonly entry: InventoryEntry;
  readonly subject: Subject;
  /** Undefined for a task that is no longer declared. */
  readonly instance?: Task | undefined;
}

/** Calls `CLEAN_UP` for each unsettled entry. It comes first, so it meets no write of this run. */
export async function cleanUp(run: WritingRun, plan: ExecutionPlan): Promise<void> {
  const items = unfinishedWrites(run, plan).filter(({ subject }) =>
    subject.connections.some((connection) => CLEAN_UP in connection),
  );
  if (items.length === 0) return;
  await visitToWrite(run, {
    items,
    subjectOf: ({ subject }) => subject,
    work: (item, ctx) =>
      callHooks(run, item, ctx).catch((error: unknown) => {
        ctx.log.warn(`Cannot clean up after its unfinished write: ${messageOf(error)}`);
      }),
  });
}

function unfinishedWrites(
  { inventory }: WritingRun,
  { tasks, orphans }: ExecutionPlan,
): UnfinishedWrite[] {
  const writes = new Map<number, UnfinishedWrite>();
  for (const orphan of orphans) {
    const { entry, declaredAs } = orphan;
    if (entry.unsettled && !declaredAs)
      writes.set(entry.slot, { entry, subject: subjectOfOrphan(orphan) });
  }
  for (const { observation } of tasks) {
    const { key, node, connections, instance, unread, lifecycle } = observation;
    const entry = inventory.entryOf(key);
    if (entry?.unsettled && !unread && mayWrite(lifecycle))
      writes.set(entry.slot, { entry, subject: subjectOf(node, [...connections]), instance });
  }
  return [...writes.values()];
}

async function callHooks(
  { connections }: WritingRun,
  { entry, instance }: UnfinishedWrite,
  ctx: WritingContext,
): Promise<void> {
  // A task with values that are not known yet may be unable to say what it needs.
  const needs = await ctx.readAndVerifyTarget(() => instance?.findNeeds?.(ctx)).catch(() => []);
  const addresses = [...new Set([entry.address ?? [], [...(needs ?? [])]].flat())];
  for (const connection of ctx.connections.filter((one) => connections.isVerified(one)))
    await ctx.write(async () => connection[CLEAN_UP]?.(ctx, addresses));
}
