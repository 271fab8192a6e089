// After a run without faults, the world is as declared and each taker has its source's value.
import { isDeepStrictEqual } from 'node:util';
import type { Finding } from '../../oracle/run.js';
import type { Item } from '../../world/world.js';
import { passwordFrom, TAGS } from '../build-stack.js';
import { derive, holdsGenerated, type Declared, type FieldName } from '../source.js';
import { answers } from '../task-types.js';
import type { Ledger } from './ledger.js';
import { describe, type Run } from './run.js';

export function expectedIn(run: Run, task: Declared, field: FieldName): string | undefined {
  const origin = task.takes[field];
  const text = origin ? run.valueAt(origin) : task[field];
  if (field === 'value' && task.derived) return derive(text);
  return field === 'password' && task.password ? passwordFrom(text) : text;
}

/** Whether the engine has promised to know that the password has to be sent. */
const isPasswordOwed = (ledger: Ledger, run: Run, task: Declared, item: Item): boolean =>
  run.writes.some((one) => one.item.id === item.id && one.item.password !== one.before?.password) ||
  ledger.owedPasswords.has(task.name) ||
  (task.takes.password?.field === 'token' ? !ledger.hasLostInventory : !!run.settings.key);

function* checkFields(ledger: Ledger, run: Run, task: Declared, item: Item): Generator<Finding> {
  const wrong = (kind: Finding['kind'], field: string): Finding => ({
    kind,
    text: `the run succeeded, and ${describe(item)} has not the ${field} that it should`,
  });
  const differs = (field: FieldName) =>
    task[field] !== undefined && item[field] !== expectedIn(run, task, field);
  if (item.zone !== task.zone || !isDeepStrictEqual({ ...item.tags }, TAGS))
    yield wrong('live/diverged', 'zone or tags');
  if (item.kind === 'host' && !answers(item)) yield wrong('live/diverged', 'state');
  for (const field of ['value', 'note'] as const) {
    const origin = task.takes[field];
    // With no record of either task, what a taker of a `once` value has is left alone.
    if (origin?.field === 'token' && ledger.hasLostInventory && item.note) continue;
    if (field === 'note' && holdsGenerated(task) ? !item.note : differs(field))
      yield wrong(
        origin ? (origin.task ? 'live/taker' : 'outputOf/value') : 'live/diverged',
        field,
      );
  }
  if (differs('password') && isPasswordOwed(ledger, run, task, item))
    yield wrong('writeOnly/stale', 'password');
}

export function* checkConverged(ledger: Ledger, run: Run): Generator<Finding> {
  if (!run.calm || !run.succeeded || run.options.destroy) return;
  for (const task of run.included) {
    const item = run.objectOf(task);
    if (!item === !task.absent)
      yield {
        kind: 'live/diverged',
        text: `the run succeeded, and ${task.name} ${item ? 'exists' : 'is missing'}`,
      };
    else if (item && !task.lookup) yield* checkFields(ledger, run, task, item);
  }
}

/** After a calm prune that succeeded, what the stack certainly owns and dropped is gone. */
export function* checkPruned(ledger: Ledger, run: Run): Generator<Finding> {
  const { prune, destroy } = run.options;
  if (!run.calm || !run.succeeded || ledger.perhapsProtected.size > 0) return;
  if (!destroy && (!prune || run.isPartial || run.waited || run.tasks.length === 0)) return;
  // An object that the stack has not let go yet, and now only looks up, stays with all that it needs.
  if (destroy && run.tasks.some(({ name, lookup }) => lookup && ledger.perhapsOwned.has(name)))
    return;
  const declared = destroy ? [] : run.tasks.map((task) => run.objectOf(task));
  const left = run.world.items.find(
    (item) => ledger.owned.has(item.id) && !declared.includes(item),
  );
  if (left)
    yield {
      kind: 'live/leftOver',
      text: `${describe(left)} is owned and not declared, and was not deleted`,
    };
}

/** For a run that follows a successful one, with each task in another scope. */
export function* checkIdle(run: Run): Generator<Finding> {
  if (run.error || run.writes.length > 0 || run.plan?.hasChanges)
    yield { kind: 'live/secondRun', text: 'a second run had something to do, or failed' };
}
