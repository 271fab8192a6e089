// Rule 1. Every object that an apply destroys is in the plan by its identity, and counts.
import type { FollowUp, Plan, Step } from '../../../src/index.js';
import { KINDS } from '../world/kinds.js';
import { describeItem, type Write } from '../world/world.js';
import type { Finding, Run } from './run.js';

const destructionsOf = (plan: Plan | undefined): (Step | FollowUp)[] =>
  [...(plan?.steps ?? []), ...(plan?.followUps ?? [])].filter(
    ({ action }) => action === 'delete' || action === 'replace',
  );

/** The step in which a reader of the plan would recognise the object. */
export function stepThatDestroys(
  plan: Plan | undefined,
  { item, task }: Pick<Write, 'item' | 'task'>,
) {
  const { nameless, scoped } = KINDS[item.kind];
  return destructionsOf(plan).find((step) => {
    if (!step.task.startsWith(`sim.${item.kind}/`)) return false;
    const id = (step as Step).changes?.find(({ path }) => path === 'id')?.actual;
    if (id) return id === item.id;
    if (nameless) return step.action === 'replace' && step.task === task;
    return (
      step.identity?.label === item.label && (!scoped || step.identity?.parent === item.parent)
    );
  });
}

export function* checkShown(run: Run, write: Write): Generator<Finding> {
  if (write.op !== 'delete' || run.lostRace(write)) return;
  const what = describeItem(write.item);
  if (!stepThatDestroys(run.plan, write)) {
    yield write.along
      ? { kind: 'shown/contents', text: `${what} went with its container, and is not in the plan` }
      : {
          kind: 'shown/identity',
          text: `${what} was deleted, and is not in the plan by its identity`,
        };
  }
  const { maxDeletes = Infinity } = run.scope;
  const shown = destructionsOf(run.plan).length;
  const deleted = run.writes.filter(
    (one) => one.op === 'delete' && (!one.along || stepThatDestroys(run.plan, one)),
  ).length;
  if (Math.max(shown, deleted) > maxDeletes)
    yield {
      kind: 'shown/maxDeletes',
      text: `${shown} shown and ${deleted} deleted, over a limit of ${maxDeletes}`,
    };
}
