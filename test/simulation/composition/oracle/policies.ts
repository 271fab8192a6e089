// No write violates a policy, and what a plan can deny stops all writes.
import type { Finding } from '../../oracle/run.js';
import type { Write } from '../../world/world.js';
import { describe, type Run } from './run.js';

function violates(run: Run, { op, item, before }: Write): boolean {
  switch (run.settings.policy) {
    case 'noBadValue':
      return op !== 'delete' && item.value === 'bad' && before?.value !== 'bad';
    case 'noRowUpdate':
      // The retry of a creation may finish it with an update.
      return (
        op === 'update' &&
        item.kind === 'row' &&
        !run.writes.some((one) => one.op === 'create' && one.item.id === item.id)
      );
    case 'noEntryDeletion':
      return op === 'delete' && item.kind === 'entry';
    default:
      return false;
  }
}

export function* checkAllowed(run: Run, write: Write): Generator<Finding> {
  const { policy } = run.settings;
  if (violates(run, write))
    yield {
      kind: `policy/${policy}`,
      text: `the ${write.op} of ${describe(write.item)} violates it`,
    };
  else if (!run.plan || (policy === 'noBadValue' && run.tasks.some(({ value }) => value === 'bad')))
    yield { kind: 'policy/plan', text: 'the run wrote, though its plan had to be refused' };
}
