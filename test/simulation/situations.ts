import type { Ledger } from './oracle/ledger.js';
import { codesOf } from './oracle/possible.js';
import type { Run } from './oracle/run.js';
import { isWritten } from './story/source.js';
import { FAULTS, type Fault } from './story/story.js';
import { KINDS } from './world/kinds.js';
import { otherThan } from './world/sites.js';
import type { Item } from './world/world.js';

type Test = (run: Run, ledger: Ledger) => unknown;

const refusedWith = (code: string): [string, Test] => [
  `refused with ${code}`,
  (run) => codesOf(run.error).includes(code),
];
const struck = (type: string): [string, Test] => [
  `fault: ${type}`,
  (run) => run.process.struck.has(type as Fault['type']),
];
const deleted = (run: Run, which: (item: Item) => unknown) =>
  run.writes.some(({ op, item }) => op === 'delete' && which(item));
const destroySpared = (run: Run, ledger: Ledger, which: (item: Item) => unknown) =>
  run.scope.destroy &&
  run.succeeded &&
  ledger.world.items.some(
    (item) => run.tasks.some((task) => ledger.of(run.who).names(task, item)) && which(item),
  );

/** What a run may really have met. A simulation in which one never occurs proves nothing about it. */
export const SITUATIONS: Readonly<Record<string, Test>> = {
  ...Object.fromEntries(Object.keys(FAULTS).map(struck)),
  ...Object.fromEntries(
    [
      'PROTECTED',
      'NOT_OWNED',
      'PLAN_STALE',
      'TOO_MANY_DELETES',
      'IMMUTABLE_FIELD',
      'LOCKED',
      'LOCK_LOST',
      'TIMEOUT',
    ].map(refusedWith),
  ),
  converged: (run) => run.calm && run.succeeded,
  'crashed in a destroy': (run) => run.process.dead && run.scope.destroy,
  'failed after it wrote': (run) => run.result?.steps.some(({ written }) => written === 'yes'),
  'applied a saved plan': (run) => run.review && run.succeeded && run.writes.length > 0,
  'applied a saved plan after a change': (run) => run.review && !run.review.fresh && run.succeeded,
  'left out a protected task': (run) => run.tasks.some((task) => task.protect && !task.included),
  'lifted protection': (run) => run.result?.ownership.some(({ kind }) => kind === 'unprotect'),
  'released a task that only reads': (run) =>
    run.result?.ownership.some(({ kind }) => kind === 'release'),
  'adopted from the other stack': (run) =>
    run.writes.some(({ op, before }) => op === 'mark' && before?.marker),
  'renamed an object found by its marker': (run) =>
    run.writes.some(
      ({ op, item, before }) => op === 'update' && item.marker?.task !== before?.marker?.task,
    ),
  'deleted an object with a marker': (run) => deleted(run, ({ marker }) => marker),
  'deleted an object without one': (run) => deleted(run, ({ kind }) => !KINDS[kind].marker),
  'deleted a foreign object that is absent': (run, ledger) =>
    deleted(
      run,
      (item) => !ledger.of(run.who).mayOwn(item) && run.tasks.some((task) => task.absent),
    ),
  "spared the other stack's object": (run, ledger) =>
    destroySpared(run, ledger, ({ id }) => ledger.of(otherThan(run.who)).owned.has(id)),
  'spared a forgotten object': (run, ledger) =>
    destroySpared(run, ledger, ({ id }) => ledger.of(run.who).forgotten.has(id)),
  'replaced contents with their container': (run) =>
    run.succeeded && run.plan?.steps.some(({ lostWith }) => lostWith),
  'replaced with createFirst': (run) =>
    run.succeeded && run.plan?.steps.some(({ order }) => order === 'createFirst'),
  'dropped a successor that never got ready': (run, { world }) =>
    !run.scope.destroy &&
    run.succeeded &&
    deleted(
      run,
      ({ id, marker }) => world.stuck.has(id) && run.tasks.some(({ key }) => key === marker?.task),
    ),
  'deleted first to free a port': (run) =>
    run.succeeded && run.plan?.steps.some(({ before }) => before),
  'refused for a blocker': (run) => !run.plan && codesOf(run.error).includes('DELETE_REFUSED'),
  'kept an object that is in use': (run, ledger) =>
    run.prunes && run.result?.undeclared.length && ledger.world.items.some(({ link }) => link),
  'followed up on a side effect': (run) =>
    run.plan?.followUps.length && run.log.some(({ by }) => by === 'package'),
  'met an object that appeared after the plan': (run) =>
    run.log.some(
      ({ by, op, item }) =>
        by === 'foreigner' &&
        op === 'create' &&
        run.seen.has(item.id) &&
        run.plan?.steps.some(({ action }) => action === 'create'),
    ),
  'lost a race': (run) => run.writes.some((write) => write.op === 'overwrite'),
  'overwrote a secret with plain text': (run) =>
    run.writes.some(
      ({ item, before }) =>
        before?.note?.includes(' ') && !item.note?.includes(' ') && run.tasks.some(isWritten),
    ),
};
