import type { Write } from '../world/world.js';
import { FAULT_TYPES } from './generate.js';
import type { Ledger } from './oracle/ledger.js';
import type { Run } from './oracle/run.js';
import { holdsGenerated, takesOnce, type Declared } from './source.js';
import { isStarting } from './task-types.js';

type Test = (run: Run, ledger: Ledger) => unknown;

const wrote = (run: Run, which: (write: Write, task: Declared) => unknown) =>
  run.writes.some((write) => {
    const task = run.writer(write);
    return task && which(write, task);
  });
const sentPassword = (run: Run, which: (task: Declared) => unknown) =>
  wrote(
    run,
    ({ item, before }, task) => before && before.password !== item.password && which(task),
  );
const keptGenerated = (run: Run, which: (task: Declared) => unknown) =>
  run.succeeded &&
  run.included.some(
    (task) => holdsGenerated(task) && run.objectOf(task, run.before)?.note && which(task),
  );
const unreadSteps = (run: Run) => run.plan?.steps.filter(({ unread }) => unread) ?? [];
const lostRows = (run: Run, order: string) =>
  run.succeeded &&
  run.writes.some(({ along }) => along) &&
  run.plan!.steps.some((step) => step.order === order);
const stepIs = (run: Run, task: Declared, action: string) =>
  run.plan?.steps.some((step) => step.task === task.key && step.action === action);

/** What a run may really have met. A simulation in which one never occurs proves nothing about it. */
export const COMPOSITION_SITUATIONS: Readonly<Record<string, Test>> = {
  'met a fault': (run) => FAULT_TYPES.some((type) => run.process.struck.has(type)),
  'wrote a task that two scopes declare': (run) => wrote(run, (_, { split }) => split),
  'wrote a task with the options of its scope': (run) => wrote(run, (_, { inherits }) => inherits),
  'wrote one scope, and left out another task': (run) =>
    run.options.scope && run.writes.length > 0 && run.included.length < run.tasks.length,
  'took a value from a lookup': (run) => wrote(run, (_, { takes }) => takes.value?.task?.lookup),
  'spared a lookup in a destroy': (run) =>
    run.options.destroy &&
    run.succeeded &&
    run.tasks.some((one) => one.lookup && run.objectOf(one)),
  'released what it now looks up': (run) =>
    run.result?.ownership.some(({ kind }) => kind === 'release'),
  'crashed after it wrote a generated value': (run) =>
    run.process.dead && wrote(run, ({ op }, task) => op === 'create' && holdsGenerated(task)),
  'kept a generated value through a rename': (run) => keptGenerated(run, ({ renamed }) => renamed),
  'kept a generated value through a lost inventory': (run, ledger) =>
    keptGenerated(run, () => ledger.hasLostInventory),
  'kept a generated value through a replacement': (run) =>
    keptGenerated(run, (task) => stepIs(run, task, 'replace')),
  'wrote a once value': (run) => wrote(run, (_, task) => takesOnce(task)),
  'left a once value alone': (run) =>
    run.succeeded && run.writes.length === 0 && run.included.some(takesOnce),
  'refused for a once value that is gone': (run) =>
    /returned only once/.test(`${run.error?.message}`),
  'sent a password with its source': (run) =>
    !run.settings.key && sentPassword(run, ({ takes }) => takes.password?.task),
  'sent a password whose source an earlier run wrote': (run) =>
    !run.settings.key &&
    sentPassword(run, ({ takes }) => {
      const source = takes.password?.task;
      return source && !wrote(run, (_, task) => task === source);
    }),
  'sent a literal password that the key showed changed': (run) =>
    run.settings.key && sentPassword(run, ({ takes }) => !takes.password),
  'wrote a secret from the other stack': (run) =>
    wrote(run, (_, { takes }) => takes.note && !takes.note.task),
  'followed a change in the other stack': (run) =>
    wrote(run, ({ op }, { takes }) => op === 'update' && takes.value && !takes.value.task),
  'was denied in the plan': (run) => !run.plan && run.codes.includes('POLICY_DENIED'),
  'was denied a value that the plan did not know': (run) =>
    run.plan && run.settings.policy === 'noBadValue' && run.codes.includes('POLICY_DENIED'),
  'was denied the update of an unread object': (run) =>
    run.plan && run.settings.policy === 'noRowUpdate' && run.codes.includes('POLICY_DENIED'),
  'applied a saved plan with unread steps': (run) =>
    run.review && run.succeeded && unreadSteps(run).length > 0,
  'updated an unread object': (run) =>
    wrote(
      run,
      ({ op }, { key }) => op === 'update' && unreadSteps(run).some(({ task }) => task === key),
    ),
  'left an unread object that had to go': (run) => /was not read yet/.test(`${run.error?.message}`),
  'ended while its host was starting': (run) =>
    run.process.dead && run.world.items.some(isStarting),
  'replaced a host, deleting first': (run) => lostRows(run, 'deleteFirst'),
  'replaced a host, creating first': (run) => lostRows(run, 'createFirst'),
  'crashed after it deleted a host with rows': (run) =>
    run.process.dead && run.writes.some(({ along }) => along),
  'refused to lose a protected row': (run) =>
    /reaches .* which is protected/.test(`${run.error?.message}`),
  'destroyed rows and their host': (run) =>
    run.options.destroy &&
    ['row', 'host'].every((kind) =>
      run.writes.some(({ item, along }) => item.kind === kind && !along),
    ),
};
