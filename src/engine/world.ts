import { TrueupError } from '../core/errors.js';
import { isAbsent, UNKNOWN } from '../core/markers.js';
import { isNil, isObject, type Data } from '../core/objects.js';
import { parsePath, isWithin, PathTree } from '../core/paths.js';
import { rootNode } from '../diff/change-set.js';
import { overlay } from '../diff/overlay.js';
import { attachResolved, labelOf } from '../model/declare.js';
import { classOf } from '../model/task-type.js';
import { isTask, type Task } from '../model/task.js';
import { touchesSecret } from '../values/masking.js';
import { secret } from '../values/output.js';
import { resolveExpected, type Resolved, type TaskResolver } from '../values/resolve.js';
import { isContent } from '../values/resource.js';
import { holds } from '../values/scan.js';
import type { Run } from './run.js';
import type { TaskState } from './task-state.js';

/** Resolves a task's outputs and references, and makes the copy that its hooks run on. */
export function resolveState(run: Run, state: TaskState): void {
  const { declared, schema } = state;
  const expected = resolveExpected(schema.table, declared, worldOf(run));
  for (const value of expected.secrets) run.reporter.redactor.learn(value);
  refuseSecretIdentity(state, expected);
  const { values } = expected;
  const simple = Object.values(values).every((value) => !isObject(value) || isContent(value));
  const sides = { table: schema.table, actual: undefined, expected: values, guides: {} };
  state.expected = expected;
  state.working = copyOf(
    state,
    declared,
    simple ? values : (overlay(rootNode(sides), 'declared') as Data),
    expected,
  );
  state.view = undefined;
}

/** A new instance, so that private members work, with `values` in its fields. */
function copyOf({ schema }: TaskState, original: Task, values: object, resolved: Resolved): Task {
  const copy = Object.assign(new (classOf(original) as new () => Task)(), original);
  for (const { name } of schema.table.fields)
    (copy as unknown as Data)[name] = (values as Data)[name];
  attachResolved(copy, resolved);
  return copy;
}

function refuseSecretIdentity({ schema }: TaskState, { secretPaths }: Resolved): void {
  if (secretPaths.length === 0) return;
  const stored = [
    ...schema.identity.map(({ path }) => path),
    ...(schema.id ? [[schema.id.name]] : []),
  ];
  const path = stored.find((one) => secretPaths.some((marked) => isWithin(one, parsePath(marked))));
  if (!path) return;
  throw new TrueupError(
    'INVALID_VALUE',
    `${path.join('.')} names the object, so it cannot be a secret.`,
    {
      hint: 'Identities and IDs are shown in plans and stored in the inventory.',
    },
  );
}

const worlds = new WeakMap<Run, TaskResolver>();

export function worldOf(run: Run): TaskResolver {
  const stateOf = (task: object): TaskState => {
    const state = run.stateOf(run.graph.nodeOf(task));
    // An absent task is applied after those that refer to it, so they go by how it was planned.
    if (state && (state.status === 'done' || state.node.options.absent)) return state;
    throw new TrueupError(
      'NOT_IN_STACK',
      `It uses ${labelOf(task as Task)} without depending on it.`,
      {
        hint: 'A task that only a .map() function mentions cannot be seen. Add it to the after option.',
      },
    );
  };
  const world = worlds.get(run) ?? {
    read: (task, field) => readField(stateOf(task), field),
    refer: (task) => viewOf(stateOf(task)),
    resolved: (task) => stateOf(task).working ?? UNKNOWN,
    pin: (content) => {
      if (!content.once) return content.pin();
      const pinned = run.pins.get(content) ?? content.pin();
      run.pins.set(content, pinned);
      return pinned;
    },
  };
  worlds.set(run, world);
  return world;
}

/** A field's value once the task is done: UNKNOWN if that is yet to be seen, undefined if it has none. */
function settledValue(state: TaskState, name: string): unknown {
  const { id, identity, immutable, setting } = state.schema.table.byName.get(name) ?? {};
  const given = state.expected?.values[name];
  const declared = isAbsent(given) ? undefined : given;
  if (!isNil(declared) && (identity || setting)) return declared;
  const keepsObject = state.action === 'update' || state.action === 'refresh';
  if (state.outputsPending && !(keepsObject && (id || identity || immutable))) return UNKNOWN;
  // Found data has IDs where the field's type has tasks.
  return holds(declared, isTask) ? declared : (state.actual?.values[name] ?? declared);
}

function readField(state: TaskState, name: string): unknown {
  const value = settledValue(state, name);
  if (isNil(value)) throw missing(state, name);
  return touchesSecret(state.schema.table, PathTree.of(state.secretPaths), [name])
    ? secret(value)
    : value;
}

function viewOf(state: TaskState): Task {
  const { working, expected, schema } = state;
  if (state.view) return state.view;
  if (!working || !expected) throw missing(state, 'identity');
  const values: Data = { ...working };
  for (const { name } of schema.assigned) values[name] = settledValue(state, name);
  if (schema.id && isNil(values[schema.id.name])) throw missing(state, schema.id.name);
  return (state.view = copyOf(state, working, values, {
    ...expected,
    secretPaths: state.secretPaths,
  }));
}

function missing({ key, unread }: TaskState, field: string): TrueupError {
  const why = unread === 'ignored' ? 'its lifecycle is Ignore' : 'access to it was denied';
  return new TrueupError(
    'OUTPUT_MISSING',
    `It needs ${field} of ${key}, which has no value: ${unread ? `${why}, so it was not read` : 'it is not declared, and find did not return it'}.`,
    {
      hint: `Declare ${field} on that task, or ${unread ? 'let the run read it' : 'have its find return it'}.`,
    },
  );
}
