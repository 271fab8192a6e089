import { TrueupError } from '../../core/errors.js';
import { isObject, type Data } from '../../core/objects.js';
import { isWithin, parsePath } from '../../core/paths.js';
import { rootNode } from '../../diff/change-set.js';
import { overlay } from '../../diff/overlay.js';
import { generatedPlacesOf } from '../../graph/generated-places.js';
import type { Node } from '../../graph/graph.js';
import { attachResolved } from '../../model/declare.js';
import { assignedId, identityOf } from '../../model/identity.js';
import { classOf, type Schema } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import {
  NO_RESOLVER,
  resolveExpected,
  type Resolved,
  type TaskResolver,
} from '../../values/resolve.js';
import { isContent, type Content } from '../../values/resource.js';
import { loadText } from '../../values/computed/text.js';
import type { Redactor } from '../run/redactor.js';
import type { Run } from '../run/run.js';
import { selectTasks, type SelectedTask } from '../run/selected-task.js';
import type { TaskContext } from '../run/task-context.js';
import type { Lookup, ResolvedValues } from './observation.js';

/** A task, with its generated values if the run has any yet. */
type Resolvable = SelectedTask & Pick<Lookup, 'generated'>;

export interface ResolveOptions {
  readonly resolver: TaskResolver;
  /** Stands for the task's declared fields. */
  readonly declared?: object;
  /** A text that cannot be read is unknown, so that it stops no deletion. */
  readonly existenceOnly?: boolean;
}

/**
 * Resolves a task's outputs and references, and makes the copy that its hooks run on. `given` stands
 * for its declared fields.
 */
export function resolveTask(
  redactor: Redactor,
  resolver: TaskResolver,
  task: Resolvable,
  given: object = task.node.task,
): ResolvedValues {
  const {
    node: { task: declared },
    schema,
  } = task;
  const expected = resolveExpected(schema.table, given, holding(resolver, task));
  redactor.learnResolved(expected);
  refuseSecretIdentity(schema, expected);
  const { values } = expected;
  const isFlat = Object.values(values).every((value) => !isObject(value) || isContent(value));
  const sides = { table: schema.table, actual: undefined, expected: values, pathRules: {} };
  const fields = isFlat ? values : (overlay(rootNode(sides), 'declared') as Data);
  return {
    expected,
    instance: copyTask(schema, declared, fields, expected),
    givenId: assignedId(classOf(declared), values),
  };
}

/** A resolver that also has the task's own generated values. */
function holding(resolver: TaskResolver, { node, generated }: Resolvable): TaskResolver {
  const places = generatedPlacesOf(node);
  if (places.length === 0) return resolver;
  const values = new Map(places.map(({ generator }, at) => [generator, generated?.[at]?.value]));
  return {
    ...resolver,
    generated: (one, path) => (values.has(one) ? values.get(one) : resolver.generated?.(one, path)),
  };
}

/** As `resolveTask`, with each `textOf` read. It returns a promise only if it has to wait. */
export function resolveWithTexts(
  redactor: Redactor,
  options: ResolveOptions,
  task: Resolvable,
  ctx: TaskContext,
): ResolvedValues | Promise<ResolvedValues> {
  const values = resolveTask(redactor, options.resolver, task, options.declared);
  const { unreadText, textSources } = values.expected;
  if (!unreadText) return values;
  const next = { ...options, resolver: { ...options.resolver, textSources } };
  return ctx
    .read(() => loadText(unreadText, ctx.signal))
    .catch((error: unknown) => {
      if (!options.existenceOnly && !task.node.options.absent) throw error;
    })
    .then(() => resolveWithTexts(redactor, next, task, ctx));
}

/**
 * Resolves a task again after `find`, which has shown the values at some places. `find` may have left
 * private state in the instance, so that is changed rather than replaced.
 */
export async function redeclare(
  redactor: Redactor,
  options: ResolveOptions,
  lookup: Lookup,
  places: Iterable<{ readonly path: string }>,
  ctx: TaskContext,
): Promise<Resolved> {
  const { expected, instance } = await resolveWithTexts(redactor, options, lookup, ctx);
  if (!options.existenceOnly && !lookup.node.options.absent)
    await loadDeclared(redactor, expected, ctx);
  for (const { path } of places) {
    const name = String(parsePath(path)[0]);
    Reflect.set(lookup.instance, name, Reflect.get(instance, name));
  }
  attachResolved(lookup.instance, expected);
  return expected;
}

/** A copy with `values` in its fields. It is a new instance, so that private members work. */
export function copyTask(schema: Schema, original: Task, values: Data, resolved: Resolved): Task {
  const copy = Object.assign(new (classOf(original) as new () => Task)(), original);
  for (const { name } of schema.table.fields) (copy as unknown as Data)[name] = values[name];
  attachResolved(copy, resolved);
  return copy;
}

function refuseSecretIdentity(schema: Schema, { secretPaths }: Resolved): void {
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

export const loadContent = (content: Content, ctx: TaskContext): Promise<void> =>
  ctx.read(() => content.load?.(ctx.signal));

/**
 * Loads the declared resources, and has the redactor learn the secret ones. It returns a promise
 * only if there is something to wait for, which for most tasks there is not.
 */
export function loadDeclared(
  redactor: Redactor,
  { contents, secrets }: Resolved,
  ctx: TaskContext,
): Promise<void> | undefined {
  const learn = (content: Content): void => {
    if (content.secret) redactor.learn(content, true);
  };
  // A large download is not kept, so it has to be learned as it passes.
  for (const value of secrets)
    if (isContent(value) && value.onDownload) redactor.learn(value, true);
  const queue = contents.values();
  const loadRest = (): Promise<void> | undefined => {
    // Leaving a loop over an array's iterator does not close it, so the next call goes on from here.
    for (const [, content] of queue) {
      if (!content.loadNow())
        return loadContent(content, ctx).then(() => (learn(content), loadRest()));
      learn(content);
    }
    for (const value of secrets) redactor.learn(value, true);
    return undefined;
  };
  return contents.length > 0 ? loadRest() : undefined;
}

/** The task with its values resolved. Undefined if it takes a run to know which object it names. */
export function resolveUnread(
  { graph, redactor }: Pick<Run, 'graph' | 'redactor'>,
  node: Node,
): Task | undefined {
  try {
    const [task] = selectTasks(graph, [node], {});
    const instance = task && resolveTask(redactor, NO_RESOLVER, task).instance;
    return instance && identityOf(instance) ? instance : undefined;
  } catch {
    return undefined;
  }
}
