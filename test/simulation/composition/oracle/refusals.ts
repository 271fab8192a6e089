// A run without faults fails only for a reason that the story gives, and before it deletes.
import type { Finding } from '../../oracle/run.js';
import { derive, holdsGenerated, takesOnce, type Declared } from '../source.js';
import { isHost, isMarked } from '../story.js';
import { answers } from '../task-types.js';
import type { Ledger } from './ledger.js';
import { expectedIn } from './liveness.js';
import { describe, type Run } from './run.js';

/** Whether the task's object is missing, or will not outlast the run. */
function isToBeMade(run: Run, task: Declared): boolean {
  const item = run.objectOf(task, run.before);
  if (!item || (!task.lookup && item.zone !== task.zone)) return true;
  return !!task.host && isToBeMade(run, task.host);
}

/** The value that the run would give the task. */
function valueFor(run: Run, task: Declared): string | undefined {
  const origin = task.takes.value;
  if (!origin) return task.value;
  const value =
    origin.task && !origin.task.lookup
      ? valueFor(run, origin.task)
      : run.valueAt(origin, run.before);
  return task.derived ? derive(value) : value;
}

/** Whether a taker of a `once` value is not known to hold it for good. */
function mayLackOnce(ledger: Ledger, run: Run, task: Declared): boolean {
  const item = run.objectOf(task, run.before);
  if (!item || isToBeMade(run, task)) return true;
  if (ledger.receipts.get(item.id) !== `${task.note} ${task.password}`) return true;
  return (['note', 'password'] as const).some(
    (field) => task.takes[field]?.field === 'token' && item[field] !== expectedIn(run, task, field),
  );
}

function lacksOutput(ledger: Ledger, run: Run, task: Declared): boolean {
  if (takesOnce(task) && mayLackOnce(ledger, run, task)) return true;
  return Object.values(task.takes).some((origin) =>
    origin.task
      ? origin.task.lookup && holdsGenerated(origin.task) && !run.valueAt(origin)
      : !run.valueAt(origin),
  );
}

/** An object that the plan could not read has to be deleted or replaced. */
const unreadHasToGo = (run: Run): boolean =>
  run.waited &&
  run.included.some((task) => {
    const item = task.host && !task.lookup && run.objectOf(task);
    return item && (task.absent || item.zone !== task.zone);
  });

/** A `createFirst` has made its new object, and not yet deleted the old one. */
const hasTwins = ({ before }: Run): boolean =>
  before.some(
    (one) =>
      isMarked(one.label!) && before.some((twin) => twin !== one && twin.label === one.label),
  );

const hostIn = (run: Run) => run.tasks.find(({ name }) => isHost(name));

/** For each error, when it is in order. Any other, `WRONG_TARGET` among them, never is. */
const REASONS: Record<string, (run: Run, ledger: Ledger) => unknown> = {
  PLAN_STALE: (run) => (run.review && !run.review.fresh) || unreadHasToGo(run),
  INVALID_OPTION: (run) => run.review && !run.review.fresh,
  TOO_MANY_DELETES: (run) => run.conditions.maxDeletes !== undefined,
  PROTECTED: (_, ledger) => ledger.perhapsProtected.size > 0,
  NOT_OWNED: (run, ledger) =>
    run.tasks.some((task) => {
      const item = !isMarked(task.name) && !task.lookup && run.objectOf(task);
      return item && item.zone !== task.zone && !ledger.owned.has(item.id);
    }),
  AMBIGUOUS: (run, ledger) => ledger.hasLostInventory && hasTwins(run),
  NOT_FOUND: (run) => run.included.some((task) => task.lookup && isToBeMade(run, task)),
  OUTPUT_MISSING: (run, ledger) => run.included.some((task) => lacksOutput(ledger, run, task)),
  POLICY_DENIED: (run) =>
    run.settings.policy === 'noBadValue'
      ? run.tasks.some((task) => valueFor(run, task) === 'bad')
      : run.settings.policy || (run.review && !run.review.fresh),
  DELETE_REFUSED: (run) => hostIn(run)?.absent,
  CONNECTION_FAILED: (run) => {
    const host = hostIn(run);
    const item = host && run.objectOf(host, run.before);
    // A destroy does not first give the host the password that the connection takes from it.
    const isOutOfReach = !item || !answers(item) || (host.note && !item.note);
    return run.options.destroy && (isOutOfReach || hasTwins(run));
  },
};

export function* checkRefusals(ledger: Ledger, run: Run): Generator<Finding> {
  for (const code of run.calm ? run.codes : [])
    if (!REASONS[code]?.(run, ledger))
      yield {
        kind: `refused/${code}`,
        text: `no fault struck, and nothing calls for: ${run.error!.message}`,
      };
}

/** Only what an unknown value or an unread object hides may stop a run that has deleted. */
export function* checkPossible(run: Run): Generator<Finding> {
  const deleted = run.calm && run.writes.find(({ op, along }) => op === 'delete' && !along);
  // What a row needs in order to be made again is known, unless it comes from a lookup behind the connection.
  const isRowMade =
    run.writes.some(({ op, item }) => op === 'delete' && item.kind === 'host') &&
    !run.tasks.some(({ host, lookup }) => host && lookup);
  const mayHide = (code: string) =>
    code === 'POLICY_DENIED' || (run.waited && !(code === 'OUTPUT_MISSING' && isRowMade));
  const code = run.codes.find((one) => !mayHide(one));
  if (deleted && code)
    yield {
      kind: `possible/${code}`,
      text: `${describe(deleted.item)} was deleted, and then the run failed`,
    };
}
