import { isLookupOnly } from '../../model/declare.js';
import { mayWrite } from '../../model/task-options.js';
import { exists, type AnyObservation } from '../observe/observation.js';
import { observe } from '../observe/observe.js';
import { readOtherStacks, refuseIfDeletionNeedsOutput } from '../outputs/other-stacks.js';
import type { RecoveredRecord } from '../ownership/object-record.js';
import type { Run } from '../run/run.js';
import { recordOf } from './bookkeeping.js';
import { planMovesOfDestroy, refuseUnreachable } from './deletions/behind-connections.js';
import type { Planning } from './execution-plan.js';
import { judgeOrphans } from './orphans/judge.js';
import { keepWhatIsNeeded } from './orphans/keep.js';
import { undeclaredEntries, type Candidate } from './orphans/orphan.js';
import { PlanBuilder } from './plan-builder.js';
import { noAction, type PlannedTask } from './planned-task.js';
import { summarize } from './steps.js';

/**
 * Plans to delete all that the stack owns. That is a prune in which the entries of declared tasks
 * are orphans too, so every guard of a prune applies. The tasks are read only to tell their objects.
 */
export function buildDestroyPlan(run: Run): Promise<Planning> {
  return PlanBuilder.build(run, async (builder) => {
    await readOtherStacks(run);
    const options = { resolver: builder.resolver, existenceOnly: true, occupiedIsMissing: true };
    await builder.planEach(async (task, ctx) => {
      builder.add(noAction(await observe(run, task, ctx, options)));
    });
    run.failures.throwIfAny();
    refuseUnreachable(run);
    run.failures.throwIfAny();

    const tasks = builder.planned;
    const observations = tasks.map(({ observation }) => observation);
    refuseIfDeletionNeedsOutput(run, observations);
    const recovered = recoverMarked(run, [...builder.tasks.values()]);
    const staying = observations.filter(
      (one) => (!mayWrite(one.lifecycle) || one.isProtected) && !isMereQuestion(one),
    );
    const { orphans: judged, needs } = await judgeOrphans(
      run,
      candidatesIn(run, observations, recovered),
      {
        blockedBy: undefined,
        staying,
        claimants: observations.filter(
          (one) => !mayWrite(one.lifecycle) || one.unread === 'denied',
        ),
      },
    );
    const orphans = await keepWhatIsNeeded(run, tasks, judged, needs);
    const moves = planMovesOfDestroy(run, builder, orphans);
    run.failures.throwIfAny();
    const { steps } = builder.finishSteps(orphans);
    const summary = summarize(steps, 0);
    const deletions = { addresses: new Set<string>(), dependants: new Map(), waits: new Map() };
    const nothingElse = { followUps: [], ownership: [], moves };
    return { tasks, steps, summary, orphans, deletions, needs, recovered, ...nothingElse };
  });
}

/** Such a task, like a command that only reads, has no object whose needs outlast a destroy. */
const isMereQuestion = ({ node }: AnyObservation): boolean =>
  node.implied?.lookupOnly === true && !isLookupOnly(node.task);

/** An object with the stack's marker is deleted even if the inventory was lost, so it needs an entry. */
function recoverMarked(run: Run, tasks: readonly PlannedTask[]): RecoveredRecord[] {
  const { inventory } = run;
  const lost = tasks
    .map(({ observation }) => observation)
    .filter(exists)
    .filter(({ owned, entry, lifecycle }) => owned === 'created' && !entry && mayWrite(lifecycle))
    .map((observation) => ({ observation, slot: inventory.reserveSlot() }));
  // A record names the slots of its dependencies, so all are claimed before any is made.
  for (const { observation, slot } of lost) inventory.claim(observation.key, slot);
  return lost.map(({ observation, slot }) => ({ ...recordOf(run, observation), slot }));
}

function candidatesIn(
  { inventory }: Run,
  observations: readonly AnyObservation[],
  recovered: readonly RecoveredRecord[],
): Candidate[] {
  const entries = [
    ...inventory.entries,
    ...recovered.map(({ slot, contents }) => ({ slot, ...contents })),
  ];
  const byKey = new Map<string | undefined, AnyObservation>(
    observations.map((one) => [one.key, one]),
  );
  const declared = entries.flatMap((entry) => {
    const declaredAs = byKey.get(inventory.claimantOf(entry.slot));
    const deletable = declaredAs && mayWrite(declaredAs.lifecycle) && !declaredAs.unread;
    return deletable ? { entry, replaced: false, declaredAs } : [];
  });
  // Until a successor has taken over, the object before it is the task's too.
  const guarded = new Set(observations.map((one) => one.isProtected && one.entry?.replaces));
  const undeclared = undeclaredEntries(inventory, observations).map((one) =>
    guarded.has(one.entry.slot)
      ? { ...one, entry: { ...one.entry, protect: true as const }, replaced: false }
      : one,
  );
  return [...undeclared, ...declared].sort((a, b) => a.entry.slot - b.entry.slot);
}
