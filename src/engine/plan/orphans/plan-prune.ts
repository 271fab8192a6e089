import { isPartial } from '../../options.js';
import type { Run } from '../../run/run.js';
import { destroys, replacesInPlace } from '../planned-task.js';
import { declaredReferences } from '../references.js';
import { judgeOrphans, type JudgedOrphans } from './judge.js';
import { undeclaredEntries, type Candidate, type DeclaredTask } from './orphan.js';

/** Finds the entries that no task claims, and decides the fate of each. */
export function planPrune(run: Run, tasks: readonly DeclaredTask[]): Promise<JudgedOrphans> {
  const { planOptions, inventory, reporter } = run;
  const observations = tasks.map(({ observation }) => observation);
  const destroyed = tasks.filter(destroys).map(({ observation }) => observation.entry?.slot);
  let candidates: Candidate[] = [];
  if (!run.skipOrphans) {
    // In a partial run, an unclaimed entry may belong to a task that was left out.
    candidates = undeclaredEntries(inventory, observations, findSuperseded(run, tasks)).filter(
      ({ replaced }) => replaced || !isPartial(planOptions),
    );
    if (planOptions.prune && isPartial(planOptions))
      reporter.notice(
        `Nothing is pruned while ${planOptions.scope ? 'scope' : 'target or exclude'} is given.`,
      );
  }
  const blockedBy = whyPruneIsBlocked(run);
  // A task that finds something else in its place neither names nor needs that.
  const staying = observations.filter(({ occupied }) => !occupied);
  const occupied = observations.filter((one) => one.occupied);
  const rules = { blockedBy, staying, claimants: staying, destroyed, occupied };
  return judgeOrphans(run, candidates, rules);
}

/**
 * A task whose identity points at an object that gets a new ID names a new object itself. With
 * `replace`, its old one goes without a prune. These are the slots of such old objects.
 */
function findSuperseded({ graph, matcher }: Run, tasks: readonly DeclaredTask[]): number[] {
  const slots = new Map(
    tasks
      .filter(replacesInPlace)
      .map(({ observation }) => [observation.node, observation.entry?.slot]),
  );
  if (slots.size === 0) return [];
  return tasks.flatMap(({ action, observation }) => {
    const { node, unread } = observation;
    const { replace, protect } = node.options;
    if (action !== 'create' || unread !== 'unknown' || !replace || protect) return [];
    const lost = declaredReferences(graph, node).flatMap(
      (one) => (one.fixed ? slots.get(one.node) : undefined) ?? [],
    );
    return matcher
      .byKey(observation)
      .filter((entry) => !entry.protect && lost.some((slot) => entry.dependsOn?.includes(slot)))
      .map(({ slot }) => slot);
  });
}

function whyPruneIsBlocked({ planOptions, graph }: Run): string | undefined {
  if (graph.nodes.length === 0)
    return 'nothing is pruned from an empty stack; destroy would delete it';
  return planOptions.prune ? undefined : 'no longer declared; prune would delete it';
}
