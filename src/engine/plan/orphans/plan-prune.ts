import { isPartial } from '../../options.js';
import type { Run } from '../../run/run.js';
import { judgeOrphans, type JudgedOrphans } from './judge.js';
import { undeclaredEntries, type Candidate, type DeclaredTask } from './orphan.js';

/** Finds the entries that no task claims, and decides the fate of each. */
export function planPrune(run: Run, tasks: readonly DeclaredTask[]): Promise<JudgedOrphans> {
  const { planOptions, inventory, reporter } = run;
  const observations = tasks.map(({ observation }) => observation);
  let candidates: Candidate[] = [];
  if (!run.skipOrphans) {
    // In a partial run, an unclaimed entry may belong to a task that was left out.
    candidates = undeclaredEntries(inventory, observations).filter(
      ({ replaced }) => replaced || !isPartial(planOptions),
    );
    if (planOptions.prune && isPartial(planOptions))
      reporter.notice('Nothing is pruned while target or exclude is given.');
  }
  const blockedBy = whyPruneIsBlocked(run);
  return judgeOrphans(run, candidates, {
    blockedBy,
    staying: observations,
    claimants: observations,
  });
}

function whyPruneIsBlocked({ planOptions, graph }: Run): string | undefined {
  if (graph.nodes.length === 0)
    return 'nothing is pruned from an empty stack; destroy would delete it';
  return planOptions.prune ? undefined : 'no longer declared; prune would delete it';
}
