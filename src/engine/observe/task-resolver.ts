import { TrueupError } from '../../core/errors.js';
import { isAbsent, isUnknown, UNKNOWN } from '../../core/markers.js';
import { getKey, isNil, type Data } from '../../core/objects.js';
import { joinPath, PathTree } from '../../core/paths.js';
import type { Changes } from '../../diff/change-set.js';
import { generatedPlacesOf } from '../../graph/generated-places.js';
import type { Node } from '../../graph/graph.js';
import { labelOf } from '../../model/declare.js';
import { classOf } from '../../model/task-type.js';
import { isTask, type Task } from '../../model/task.js';
import { misplacedGenerated } from '../../values/computed/generated.js';
import { touchesSecret } from '../../values/masking.js';
import { secret } from '../../values/output.js';
import type { TaskResolver } from '../../values/resolve.js';
import { contains, isKnown } from '../../values/scan.js';
import type { Run } from '../run/run.js';
import type { Action } from '../types.js';
import { isSkipped, lacksValue, secretPathsIn, type AnyObservation } from './observation.js';
import { isOnce } from './once/places.js';
import { copyTask } from './resolve-task.js';

/** A task as the tasks that depend on it see it. */
export interface OutputSource {
  readonly observation: AnyObservation;
  readonly action: Action | undefined;
  /** Its outputs are not final until it has been applied. */
  readonly outputsPending: boolean;
  readonly changes?: Changes | undefined;
  /** Of a task that is only planned. */
  readonly refreshedBy?: readonly string[];
}

export interface OutputResolver extends TaskResolver {
  /** Undefined for a task that is not done, or not in the run. */
  readonly sourceOf: (node: Node) => OutputSource | undefined;
  /** Of a `once` field: whether the run has its value, will get it, or neither. */
  availability(task: object, field: string): 'known' | 'pending' | 'gone' | undefined;
}

/** Resolves outputs and references from `sourceOf`, which has nothing for a task that is not done. */
export function createResolver(
  { graph, pinned, otherOutputs }: Pick<Run, 'graph' | 'pinned' | 'otherOutputs'>,
  sourceOf: (node: Node) => OutputSource | undefined,
): OutputResolver {
  const references = new Map<OutputSource, Task>();
  const find = (task: object): OutputSource => {
    const node = graph.nodeOf(task);
    const source = node && sourceOf(node);
    if (source) return source;
    throw new TrueupError(
      'NOT_IN_STACK',
      `It uses ${labelOf(task as Task)} without depending on it.`,
      {
        hint: 'A task that only a .map() function mentions cannot be seen. Add it to the after option.',
      },
    );
  };
  return {
    sourceOf,
    read: (task, field) => readField(find(task), field),
    availability: (task, field) => {
      const node = graph.nodeOf(task);
      const source = node && isOnce(node, field) && sourceOf(node);
      if (!source) return undefined;
      const value = finalValue(source, field);
      return isNil(value) ? 'gone' : isUnknown(value) ? 'pending' : 'known';
    },
    // A task's own are resolved before they get here.
    generated: (_, path) => {
      const why = 'it would be stored nowhere, or where no later run looks for it';
      throw new TrueupError('INVALID_VALUE', misplacedGenerated(path, why));
    },
    refer: (task) => {
      const source = find(task);
      const reference = references.get(source) ?? referenceTo(source);
      references.set(source, reference);
      return reference;
    },
    resolved: (task) => find(task).observation.instance ?? UNKNOWN,
    outputOf: (source) => otherOutputs.get(source),
    pin: (content) => {
      if (!content.once) return content.pin();
      const copy = pinned.get(content) ?? content.pin();
      pinned.set(content, copy);
      return copy;
    },
  };
}

/** A field's value once the task is applied: UNKNOWN if that is yet to be seen, undefined if it has none. */
function finalValue(source: OutputSource, name: string): unknown {
  const { observation, action, outputsPending } = source;
  const { schema, expected, actual, node } = observation;
  const { id, identity, immutable, setting } = schema.table.byName.get(name) ?? {};
  const given = expected?.values[name];
  const declared = isAbsent(given) ? undefined : given;
  if (!isNil(declared) && (identity || setting)) return declared;
  const keepsObject = action === 'update' || action === 'refresh';
  const isFixed = id || identity || immutable || (isOnce(node, name) && !isRenewed(source, name));
  if (outputsPending && isHeld(source, name)) return heldValue(source, name);
  if (outputsPending && !(keepsObject && isFixed)) return UNKNOWN;
  // Found data has only IDs where the field holds references, so the declared tasks are used.
  return contains(declared, isTask) ? declared : (actual?.values[name] ?? declared);
}

/** Whether the field has generated values, which are all there already. */
function isHeld({ observation: { generated } }: OutputSource, name: string): boolean {
  const here = generated?.filter(({ keys }) => keys[0] === name) ?? [];
  return here.length > 0 && !here.some(lacksValue);
}

/** Such a field once it is written. A new object has none of the old one's foreign entries. */
const heldValue = ({ observation, action, changes }: OutputSource, name: string): unknown =>
  (action !== 'replace' && changes?.actual
    ? changes.merged[name]
    : observation.instance && getKey(observation.instance, name)) ?? UNKNOWN;

/** Throws if the field lacks a generated value that this run will not make. */
function refuseIfNotGenerated({ observation, outputsPending }: OutputSource, name: string): void {
  const { key, node, generated, expected } = observation;
  if (outputsPending || !generatedPlacesOf(node).some(({ keys }) => keys[0] === name)) return;
  if (isSkipped(observation) && !isKnown(expected?.values[name]))
    throw outputMissing(observation, name);
  const missing = generated?.find((one) => one.keys[0] === name && lacksValue(one));
  if (!missing) return;
  throw new TrueupError(
    'OUTPUT_MISSING',
    `It needs ${missing.path} of ${key}, which has no value, and is only read in this run.`,
    { hint: 'Have it generated first, by a task that may write it.' },
  );
}

const isRenewed = ({ observation, refreshedBy = [] }: OutputSource, name: string): boolean =>
  refreshedBy.length > 0 &&
  (classOf(observation.node.task) as typeof Task).renewedOnRefresh?.includes(name) === true;

function readField(source: OutputSource, name: string): unknown {
  const { observation } = source;
  refuseIfNotGenerated(source, name);
  const value = finalValue(source, name);
  if (isNil(value) && isOnce(observation.node, name)) throw outputGone(observation, name);
  if (isNil(value)) throw outputMissing(observation, name);
  // The task has only a stand-in for a value that is gone, and that it cannot read back.
  const isStandIn = observation.taken?.some(
    ({ gone, trail }) => gone.length > 0 && trail[0]?.path === joinPath('', name),
  );
  if (isStandIn && !source.outputsPending && !isKnown(value)) throw outputGone(observation, name);
  const secrets = PathTree.of(secretPathsIn(observation));
  return touchesSecret(observation.schema.table, secrets, [name]) ? secret(value) : value;
}

/** What stands for a task in the fields of others: a copy with the values that the system assigns. */
function referenceTo(source: OutputSource): Task {
  const { observation } = source;
  const { instance, expected, schema } = observation;
  if (!instance) throw outputMissing(observation, 'identity');
  const values: Data = { ...instance };
  for (const { name } of schema.assigned) values[name] = finalValue(source, name);
  if (schema.id && isNil(values[schema.id.name])) throw outputMissing(observation, schema.id.name);
  const secretPaths = secretPathsIn(observation);
  return copyTask(schema, instance, values, { ...expected, secretPaths });
}

function outputMissing({ key, unread }: AnyObservation, field: string): TrueupError {
  const why = unread === 'ignored' ? 'its lifecycle is Ignore' : 'access to it was denied';
  return new TrueupError(
    'OUTPUT_MISSING',
    `It needs ${field} of ${key}, which has no value: ${unread ? `${why}, so it was not read` : 'it is not declared, and find did not return it'}.`,
    {
      hint: `Declare ${field} on that task, or ${unread ? 'let the run read it' : 'have its find return it'}.`,
    },
  );
}

const outputGone = ({ key }: AnyObservation, field: string): TrueupError =>
  new TrueupError(
    'OUTPUT_MISSING',
    `The ${field} of ${key} is known only in the run that makes it, and is not stored.`,
    { hint: 'Take it in that run, directly from the task that returns it.' },
  );
