// Rule 3. Nothing is destroyed until all that can be known says that the rest will succeed.
import type { TrueupError } from '../../../src/index.js';
import { describeItem, type Item } from '../world/world.js';
import type { Ledger } from './ledger.js';
import type { Finding, Run } from './run.js';

export const codesOf = (error: TrueupError | undefined): string[] =>
  error?.code === 'MULTIPLE_ERRORS' ? error.errors.flatMap(codesOf) : error ? [error.code] : [];

/** With no fault, a run that gets past its plan succeeds, unless it meets what it could not know. */
export function* checkPossible(ledger: Ledger, run: Run): Generator<Finding> {
  if (!run.calm || !run.error || !run.plan || codesOf(run.error).every((code) => code === 'TOO_MANY_DELETES' || code === 'PLAN_STALE')) return;
  const ours = ledger.of(run.who);
  const { world } = ledger;
  if (codesOf(run.error).includes('TIMEOUT') && world.items.some(({ id }) => world.stuck.has(id))) return;
  if (run.shippedTheWrongThing) return;
  // What is ignored is not read, and may not be there.
  if (run.refusals.some(({ code }) => code === 'NotFound') && run.tasks.some((task) => !task.included)) return;
  // No hook finds the holder of a port, so the stack knows only of those that it reads or owns.
  const known = (item: Item) => run.seen.has(item.id) || run.writes.some((write) => write.item.id === item.id);
  if (run.refusals.some(({ code, culprit }) => code === 'PortTaken' && !known(culprit!) && !(ours.owned.has(culprit!.id) && !run.tasks.some((task) => !task.included)))) return;
  const cause = run.refusals.at(-1)?.code ?? codesOf(run.error)[0];
  const destroyed = run.writes.find(({ op }) => op === 'delete');
  yield destroyed
    ? { kind: `possible/${cause}`, text: `${describeItem(destroyed.item)} was deleted, and then the run failed, as could be known` }
    : { kind: `live/${cause}`, text: 'the plan passed, and the run failed without a fault' };
}
