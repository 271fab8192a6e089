import { TrueupError } from '../../core/errors.js';
import { listSome } from '../../core/text.js';
import type { Changes } from '../../diff/change-set.js';
import { describeValue } from '../../diff/display/describe.js';
import type { Node } from '../../graph/graph.js';
import type { FieldChange } from '../../model/changes.js';
import type { Context } from '../../model/base-classes.js';
import { isLookup } from '../../model/declare.js';
import { describeInstallation } from '../../model/ownership.js';
import { mayWrite } from '../../model/task-options.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import { isKnown } from '../../values/scan.js';
import {
  exists,
  isExcused,
  isSkipped,
  rawIdIn,
  type AnyObservation,
  type Observation,
} from '../observe/observation.js';
import { hasEnded } from '../observe/one-off.js';
import type { Redactor } from '../run/redactor.js';
import { refuseIfValueIsGone } from './gone-values.js';
import { noAction, type Decision, type Replacement } from './planned-task.js';
import { plannedChange } from './steps.js';

/** What a decision is made from. */
export type DecisionInput = Pick<Decision, 'observation' | 'changes' | 'refreshedBy'> & {
  /** The tasks whose old objects are deleted first, and take this one's along. */
  readonly lostWith?: readonly Node[];
};

type DecisionContext = Pick<Context, 'provisional' | 'notice'>;

/** What to do about an observed task. Throws if that is not allowed. It reads and writes nothing. */
export function decide(redactor: Redactor, input: DecisionInput, ctx: DecisionContext): Decision {
  const decision = chooseAction(redactor, input, ctx);
  if (input.observation.taken && !mayStillExist(input.observation)) refuseIfValueIsGone(decision);
  return decision;
}

/** An object that is not read yet counts as lost if a task that its connection waits for is replaced. */
const mayStillExist = ({ node, wait }: AnyObservation): boolean =>
  wait !== undefined && !node.via?.needs.some(({ key }) => wait.lostWith.includes(key));

function chooseAction(
  redactor: Redactor,
  { observation, changes, refreshedBy, lostWith = [] }: DecisionInput,
  ctx: DecisionContext,
): Decision {
  const nothing = noAction(observation, changes, refreshedBy);
  if (isSkipped(observation) || isExcused(observation) || !observation.instance) return nothing;
  if (!mayWrite(observation.lifecycle)) {
    validate(redactor, observation, changes, ctx);
    return nothing;
  }
  if (observation.node.options.absent) {
    if (!exists(observation)) return nothing;
    refuseIfProtected(observation, 'deleted');
    return { action: 'delete', observation, changes: undefined, refreshedBy };
  }
  if (!changes) return nothing;
  if (!exists(observation))
    return { action: actionIfMissing(observation), observation, changes, refreshedBy };
  if (changes.immutable.length > 0 || lostWith.length > 0) {
    const order = checkReplacement(redactor, observation, changes.immutable, lostWith);
    return { action: 'replace', observation, changes, refreshedBy, order, lostWith };
  }
  if (changes.changed) return { action: 'update', observation, changes, refreshedBy };
  return refreshedBy.length > 0
    ? { action: 'refresh', observation, changes, refreshedBy }
    : nothing;
}

function actionIfMissing(observation: Observation): 'create' | 'update' {
  const { schema, expected, givenId } = observation;
  const id = rawIdIn(observation, expected);
  if (id === undefined) return 'create';
  // It names an object that will exist by the time its ID is known, or its connection is made.
  if (!isKnown(id) || observation.wait) return 'update';
  throw new TrueupError('NOT_FOUND', `There is no object with the ${schema.id?.name} ${givenId}.`, {
    hint: `Correct ${schema.id?.name}, or leave it out to have one created.`,
  });
}

/** A change's two values, for an error message. */
function describeSides(
  redactor: Redactor,
  change: FieldChange,
): [actual: string, expected: string] {
  const { actual, expected } = plannedChange(redactor, change);
  return [describeValue(actual), describeValue(expected)];
}

export function describeDifferences(redactor: Redactor, changes: readonly FieldChange[]): string {
  const lines = changes.slice(0, 10).map((change) => {
    const [actual, expected] = describeSides(redactor, change);
    return `${change.path} is ${actual}, not ${expected}`;
  });
  return lines.join('; ') + (changes.length > 10 ? `; and ${changes.length - 10} more` : '');
}

/** For a lifecycle that only reads: fails or warns if the object is not as declared. */
function validate(
  redactor: Redactor,
  { actual, lifecycle, node }: AnyObservation,
  changes: Changes | undefined,
  ctx: DecisionContext,
): void {
  if (!actual && !node.options.absent) {
    // Applying a dependency may still create it.
    if (ctx.provisional) return;
    if (isLookup(node.task)) {
      throw new TrueupError('NOT_FOUND', 'It is looked up, and does not exist.', {
        hint: 'Create it elsewhere first, or declare it as a task in place of a lookup.',
      });
    }
    throw new TrueupError('NOT_FOUND', `It does not exist, and its lifecycle is ${lifecycle}.`, {
      hint: 'Create it elsewhere first, or let this stack create it with the lifecycle Sync.',
    });
  }
  const differences = changes?.fields.filter(({ expected }) => isKnown(expected)) ?? [];
  if (!actual || (differences.length === 0 && !node.options.absent)) return;
  const finding = node.options.absent
    ? 'It exists, but is declared absent'
    : describeDifferences(redactor, differences);
  if (lifecycle === 'ExistsAndWarnIfChanges')
    return ctx.notice(`${finding}. Its lifecycle leaves it so.`);
  throw new TrueupError('VALIDATION_FAILED', `${finding}.`, {
    hint: `${isLookup(node.task) ? 'A lookup' : `Its lifecycle, ${lifecycle},`} forbids changes. Correct the object or the declaration.`,
  });
}

function refuseIfProtected(
  { protectedPart, isProtected }: Observation,
  verb: string,
  why = '',
): void {
  if (protectedPart !== undefined) {
    throw new TrueupError(
      'PROTECTED',
      `${why}It holds ${protectedPart}, which is protected, so it cannot be ${verb}.`,
      {
        hint: 'If that is meant, apply that task once with { protect: false }.',
      },
    );
  }
  if (!isProtected) return;
  throw new TrueupError('PROTECTED', `${why}It is protected, so it cannot be ${verb}.`, {
    hint: 'If that is meant, declare it with { protect: false }.',
  });
}

/** Throws unless the object may be replaced, and returns in which order. */
function checkReplacement(
  redactor: Redactor,
  observation: Observation,
  immutable: readonly FieldChange[],
  lostWith: readonly Node[],
): Replacement['order'] {
  const containers = listSome(lostWith.map(({ key }) => key));
  const sentences = immutable.slice(0, 10).map((change) => {
    const [actual, expected] = describeSides(redactor, change);
    return `${change.path} cannot change from ${actual} to ${expected}.\n`;
  });
  const why =
    sentences.join('') || `It would be lost with ${containers}, which is deleted first.\n`;
  const { schema, node, givenId, owned, marker } = observation;
  // The consent for an object covers what is in it only if that comes back as it was declared.
  const pointsAtNewId = lostWith.some(({ task }) => schemaOf(classOf(task)).id);
  const isSpent = hasEnded(observation) && !node.implied?.neverReplaced;
  const allowed = node.options.replace ?? (isSpent ? 'deleteFirst' : undefined);
  const order = immutable.length > 0 || pointsAtNewId ? allowed : 'deleteFirst';
  if (!order || givenId !== undefined) {
    const usual = schema.id && !schema.uniqueName && !containers ? 'createFirst' : 'deleteFirst';
    const replaceable = givenId === undefined && node.task.delete !== undefined;
    const cure = immutable.every(({ expected }) => isKnown(expected))
      ? 'Restore the value'
      : 'Apply what it depends on first, with target';
    throw new TrueupError('IMMUTABLE_FIELD', why.trim(), {
      hint: replaceable
        ? `${cure}, or allow replacement with { replace: '${usual}' }.`
        : `${cure}.`,
    });
  }
  if (order === 'createFirst' && (schema.uniqueName || containers)) {
    const detail = containers
      ? `It cannot be created first: it has to go before ${containers}, which is deleted first.`
      : `${why}Its successor cannot exist beside it.`;
    throw new TrueupError('INVALID_OPTION', detail, {
      hint: containers ? 'Give both the same replace order.' : "Use { replace: 'deleteFirst' }.",
    });
  }
  refuseIfProtected(observation, 'replaced', why);
  // A type that cannot delete only configures a part of its container, which nobody owns apart.
  if (owned || !node.task.delete) return order;
  const paths = listSome(immutable.map(({ path }) => path));
  const cause = paths ? `The change to ${paths} needs replacement` : why.replace(/\.\n$/, '');
  const whose = marker.other
    ? `it belongs to ${describeInstallation(marker.other)}`
    : observation.forgotten
      ? 'this stack has forgotten the object'
      : 'this stack did not create the object';
  throw new TrueupError('NOT_OWNED', `${cause}, but ${whose}.`, {
    hint: "If it is this stack's to delete, add { adopt: true }.",
  });
}
