import { TrueupError } from '../core/errors.js';
import { listSome } from '../core/text.js';
import { describeValue } from '../diff/display/describe.js';
import type { FieldChange } from '../model/changes.js';
import { mayWrite } from '../model/task-options.js';
import { isKnown } from '../values/scan.js';
import type { Run } from './run.js';
import { plannedChange } from './steps.js';
import type { TaskContext } from './task-context.js';
import type { TaskState } from './task-state.js';
import type { Action } from './types.js';

/** What to do about a task that has been observed. Throws if what it needs is not allowed. */
export function decide(run: Run, state: TaskState, ctx: TaskContext): Action | undefined {
  const { actual, changes, node, lifecycle } = state;
  if (lifecycle === 'Ignore' || run.scope.destroy) return undefined;
  if (!mayWrite(lifecycle)) return void validate(run, state, ctx);
  if (node.options.absent) {
    if (actual) refuseIfProtected(run, state, 'deleted');
    return actual && 'delete';
  }
  if (!actual) {
    const id = state.schema.id && state.expected?.values[state.schema.id.name];
    if (id === undefined) return 'create';
    // It points at an object whose ID is yet to be assigned, so it can only come to be changed.
    if (!isKnown(id)) return 'update';
    throw new TrueupError(
      'NOT_FOUND',
      `There is no object with the ${state.schema.id?.name} ${state.givenId}.`,
      {
        hint: `Correct ${state.schema.id?.name}, or leave it out to have one created.`,
      },
    );
  }
  if (changes && changes.immutable.length > 0) {
    checkReplacement(run, state, changes.immutable);
    return 'replace';
  }
  if (changes?.changed) return 'update';
  return state.refreshedBy.length > 0 ? 'refresh' : undefined;
}

/** A change's two values, for an error message. */
function describeSides(run: Run, change: FieldChange): [actual: string, expected: string] {
  const { actual, expected } = plannedChange(run.reporter.redactor, change);
  return [describeValue(actual), describeValue(expected)];
}

export function describeDifferences(run: Run, changes: readonly FieldChange[]): string {
  const lines = changes.slice(0, 10).map((change) => {
    const [actual, expected] = describeSides(run, change);
    return `${change.path} is ${actual}, not ${expected}`;
  });
  return lines.join('; ') + (changes.length > 10 ? `; and ${changes.length - 10} more` : '');
}

function validate(run: Run, state: TaskState, ctx: TaskContext): void {
  const { actual, lifecycle, node } = state;
  if (!actual && !node.options.absent) {
    // What it depends on may yet bring it about.
    if (ctx.provisional) return;
    throw new TrueupError('NOT_FOUND', `It does not exist, and its lifecycle is ${lifecycle}.`, {
      hint: 'Create it elsewhere first, or let this stack create it with the lifecycle Sync.',
    });
  }
  const differences = state.changes?.fields.filter(({ expected }) => isKnown(expected)) ?? [];
  if (!actual || (differences.length === 0 && !node.options.absent)) return;
  const finding = node.options.absent
    ? 'It exists, but is declared absent'
    : describeDifferences(run, differences);
  if (lifecycle === 'ExistsAndWarnIfChanges')
    return ctx.notice(`${finding}. Its lifecycle leaves it so.`);
  throw new TrueupError('VALIDATION_FAILED', `${finding}.`, {
    hint: `Its lifecycle, ${lifecycle}, forbids changes. Correct the object or the declaration.`,
  });
}

/** Protection lasts from when it is declared until `protect: false` is. */
export const isProtected = (run: Run, state: TaskState): boolean =>
  state.node.options.protect ??
  run.ledger.entryOf(state)?.protect ??
  run.ledger
    .overlapping(state)
    .some(({ protect, address }) => protect && address === state.address);

function refuseIfProtected(run: Run, state: TaskState, verb: string, why = ''): void {
  const part = run.ledger
    .overlapping(state)
    .find(({ protect, address }) => protect && address?.startsWith(`${state.address}#`));
  if (part) {
    throw new TrueupError(
      'PROTECTED',
      `${why}It holds ${part.task}, which is protected, so it cannot be ${verb}.`,
      {
        hint: 'If that is meant, apply that task once with { protect: false }.',
      },
    );
  }
  if (!isProtected(run, state)) return;
  throw new TrueupError('PROTECTED', `${why}It is protected, so it cannot be ${verb}.`, {
    hint: 'If that is meant, declare it with { protect: false }.',
  });
}

function checkReplacement(run: Run, state: TaskState, fixed: readonly FieldChange[]): void {
  const sentences = fixed.slice(0, 10).map((change) => {
    const [actual, expected] = describeSides(run, change);
    return `${change.path} cannot change from ${actual} to ${expected}.\n`;
  });
  const why = sentences.join('');
  const { schema, node, givenId } = state;
  if (!node.options.replace || givenId !== undefined) {
    const order = schema.id && !schema.uniqueName ? 'createFirst' : 'deleteFirst';
    const replaceable = givenId === undefined && node.task.delete !== undefined;
    const cure = fixed.every(({ expected }) => isKnown(expected))
      ? 'Restore the value'
      : 'Apply what it depends on first, with target';
    throw new TrueupError('IMMUTABLE_FIELD', why.trim(), {
      hint: replaceable
        ? `${cure}, or allow replacement with { replace: '${order}' }.`
        : `${cure}.`,
    });
  }
  if (schema.uniqueName && node.options.replace === 'createFirst') {
    throw new TrueupError('INVALID_OPTION', `${why}Its successor cannot exist beside it.`, {
      hint: "Use { replace: 'deleteFirst' }.",
    });
  }
  refuseIfProtected(run, state, 'replaced', why);
  if (state.owned) return;
  const paths = listSome(fixed.map(({ path }) => path));
  throw new TrueupError(
    'NOT_OWNED',
    `The change to ${paths} needs replacement, but this stack did not create the object.`,
    {
      hint: "If it is this stack's to delete, add { adopt: true }.",
    },
  );
}
