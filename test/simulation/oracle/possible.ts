// Rule 3. Nothing is destroyed until all that can be known says that the rest will succeed.
import type { TrueupError } from '../../../src/index.js';
import { dependenciesOf, isWritten, onlyReads } from '../story/source.js';
import { describeItem, type Item } from '../world/world.js';
import type { Ledger } from './ledger.js';
import type { Finding, Run } from './run.js';

export const codesOf = (error: TrueupError | undefined): string[] =>
  error?.code === 'MULTIPLE_ERRORS' ? error.errors.flatMap(codesOf) : error ? [error.code] : [];

/** With no fault, a run that gets past its plan succeeds, unless it meets what it could not know. */
export function* checkPossible(ledger: Ledger, run: Run): Generator<Finding> {
  if (!run.calm || !run.error || !run.plan || isExcused(ledger, run)) return;
  const cause = run.refusals.at(-1)?.code ?? codesOf(run.error)[0];
  const destroyed = run.writes.find(({ op }) => op === 'delete');
  yield destroyed
    ? {
        kind: `possible/${cause}`,
        text: `${describeItem(destroyed.item)} was deleted, and then the run failed, as could be known`,
      }
    : { kind: `live/${cause}`, text: 'the plan passed, and the run failed without a fault' };
}

function isExcused(ledger: Ledger, run: Run): boolean {
  const codes = codesOf(run.error);
  const { world } = ledger;
  if (
    run.writes.length === 0 &&
    codes.every((code) => code === 'TOO_MANY_DELETES' || code === 'PLAN_STALE')
  )
    return true;
  if (codes.includes('TIMEOUT') && world.items.some(({ id }) => world.stuck.has(id))) return true;
  if (run.shippedTheWrongThing || failedProvisionalCheck(run)) return true;
  if (refusedFollowUp(run)) return true;
  return run.refusals.some(({ code, culprit }) =>
    // What is ignored is not read, and may not be there.
    code === 'NotFound'
      ? run.tasks.some((task) => !task.included)
      : code === 'PortTaken' && mayClash(ledger, run, culprit!),
  );
}

/** Whether a write may fail on the port that `holder` has. */
function mayClash(ledger: Ledger, run: Run, holder: Item): boolean {
  const ours = ledger.of(run.who);
  const task = run.tasks.find((one) => ours.names(one, holder));
  // No hook finds the holder of a port, so the stack knows only of those that it reads or owns.
  const isRead = run.seen.has(holder.id) || run.writes.some(({ item }) => item.id === holder.id);
  if (
    !isRead &&
    (!ours.owned.has(holder.id) || run.isPartial || run.tasks.some((one) => !one.included))
  )
    return true;
  // A stack that asks for one port twice fails at the write, where that costs no object.
  return (
    task !== undefined &&
    !run.writes.some(({ op }) => op === 'delete') &&
    (!isWritten(task) || (task.port ?? holder.port) === holder.port)
  );
}

/** A task that only reads may name an object that its dependency is about to write. */
function failedProvisionalCheck(run: Run): boolean {
  const actionOf = (key: string) => run.plan!.steps.find((step) => step.task === key)?.action;
  return run.result!.steps.some(({ task: key, error }) => {
    const task = run.tasks.find((one) => one.key === key);
    if (!task || !onlyReads(task) || !error) return false;
    return (
      error.code === 'VALIDATION_FAILED' ||
      (error.code === 'NOT_FOUND' &&
        !dependenciesOf(task).some((one) => actionOf(one.key) === 'replace'))
    );
  });
}

/** Whether an object that turned up in mid-run is the other stack's can be told only then. */
const refusedFollowUp = ({ plan, result }: Run): boolean =>
  result!.steps.some(
    ({ task, error }) =>
      (error?.code === 'PROTECTED' || error?.code === 'NOT_OWNED') &&
      plan!.followUps.some((one) => one.task === task && one.action === 'delete'),
  );
