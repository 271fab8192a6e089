// An engine that refused everything would keep the five rules. So each error needs a cause in the story.
import { isWritten } from '../story/source.js';
import type { Fault } from '../story/story.js';
import type { Ledger } from './ledger.js';
import { codesOf } from './possible.js';
import type { Finding, Run } from './run.js';

export function* checkRefusal(ledger: Ledger, run: Run): Generator<Finding> {
  const code = codesOf(run.error).find((one) => !mayHaveCause(one, ledger, run));
  if (code)
    yield { kind: `live/${code}`, text: 'the run failed for no reason that the story gave' };
}

function mayHaveCause(code: string, ledger: Ledger, run: Run): boolean {
  const { tasks, review, scope } = run;
  const struck = (fault: Fault['type']) => run.process.struck.has(fault);
  switch (code) {
    case 'PROTECTED':
      return [ledger.of(run.who), ledger.visibleTo(run.who)].some(
        (one) => one?.perhapsProtected.size,
      );
    case 'PLAN_STALE':
      return !!review || !run.calm || run.log.length > run.writes.length;
    case 'TOO_MANY_DELETES':
      return scope.maxDeletes !== undefined;
    case 'IMMUTABLE_FIELD':
      return tasks.some(({ replace }) => !replace);
    case 'INVALID_OPTION':
      // Saved options may name a task that is gone, and two objects cannot always exist side by side.
      return !!review || tasks.some(({ replace }) => replace === 'createFirst');
    case 'CYCLE':
      // A reference between absent tasks orders them against `after`.
      return tasks.some(({ absent, after }) => absent && after.length > 0);
    case 'LOCKED':
      return scope.staleLock === 'meet';
    case 'LOCK_LOST':
      return struck('lockBroken');
    case 'INVENTORY_FAILED':
      return struck('storeFails');
    case 'CANCELLED':
      return struck('cancelled') || struck('lockBroken') || struck('storeFails');
    case 'ACCESS_DENIED':
      return struck('readDenied');
    case 'NOT_CONVERGED':
      return !run.calm;
    case 'OCCUPIED':
      return !isPlain(ledger, run) || !run.prunes || hasLastingClash(ledger, run);
    case 'DELETE_REFUSED':
      return (
        !isPlain(ledger, run) ||
        run.before.some(({ link, parent }) => link ?? parent) ||
        tasks.some(({ port }) => port)
      );
    case 'AMBIGUOUS':
    case 'DUPLICATE_OBJECT':
    case 'NOT_FOUND':
    case 'NOT_OWNED':
    case 'OUTPUT_MISSING':
    case 'VALIDATION_FAILED':
      return !isPlain(ledger, run);
    case 'TASK_FAILED':
    case 'TIMEOUT':
      // These come after the plan, where rule 3 judges them.
      return !run.calm || !!run.plan;
    default:
      return false;
  }
}

/** Nothing went wrong, every task is written, and all that there is belongs to this stack alone. */
function isPlain(ledger: Ledger, run: Run): boolean {
  const [ours, theirs] = [ledger.of(run.who), ledger.visibleTo(run.who)];
  return (
    run.calm &&
    run.log.length === run.writes.length &&
    run.tasks.every(isWritten) &&
    !run.hasDuplicates &&
    run.before.every(
      (item) =>
        ours.owned.has(item.id) &&
        ours.keysOf(item).size === 1 &&
        !ours.mayProtect(item) &&
        !theirs?.mayClaim(item) &&
        !theirs?.keysOf(item).size,
    )
  );
}

/** Whether a declared port is wanted twice, or held by anything but an unused object that was dropped. */
function hasLastingClash(ledger: Ledger, run: Run): boolean {
  const ours = ledger.of(run.who);
  return run.tasks.some((task) => {
    if (!task.port) return false;
    if (run.tasks.some((other) => other !== task && other.port === task.port)) return true;
    const holder = run.before.find(({ port }) => port === task.port);
    if (!holder || ours.objectOf(task) === holder) return false;
    return (
      run.tasks.some((other) => ours.names(other, holder)) ||
      ledger.world.usersOf(holder).length > 0
    );
  });
}
