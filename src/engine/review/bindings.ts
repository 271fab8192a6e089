import { createHash } from 'node:crypto';
import type { Field } from '../../core/field-types.js';
import { byText, getKey, isNil, isObject, isPlainObject } from '../../core/objects.js';
import { sidesOf } from '../../diff/build-changes.js';
import { Changes } from '../../diff/change-set.js';
import { toPlain, type Plain } from '../../diff/display/plain.js';
import { present } from '../../diff/display/present.js';
import type { Graph } from '../../graph/graph.js';
import { listOf } from '../../model/task-options.js';
import { isTask } from '../../model/task.js';
import { fits, isContainer, partsOf } from '../../values/containers.js';
import { ANY_TYPE } from '../../values/field.js';
import { isOutput, isOwnOutput, RECIPE, type Output } from '../../values/output.js';
import { isContent, MemoryContent } from '../../values/resource.js';
import { contains, isKnown } from '../../values/scan.js';
import { concrete } from '../../values/untyped.js';
import type { Run } from '../run/run.js';
import { isFollowUp } from '../plan/follow-ups.js';
import type { PlannedTask } from '../plan/planned-task.js';
import type { Digests } from './saved-plan.js';
import { secretBindingsOf } from './secret-bindings.js';

export const digestOf = (text: string): string =>
  createHash('sha256').update(text).digest('hex').slice(0, 16);

/** Options go under their name with this before it, which no field of a stack file can have. */
export const OPTION = '$';

const UNTYPED: Field = { type: ANY_TYPE };
const SECRET = { $: 'secret' };

/**
 * For each task that may be written, and each lookup that has yet to be made, a digest of each
 * option and each declared field. A field that is worked out in the run has two, as `FORM:VALUE`.
 * The second is empty while it is unknown, or if it takes a `once` value. Secrets are masked first,
 * so none of these says anything of one. With `TRUEUP_KEY`, secrets have keyed digests beside them.
 */
export function bindingsOf(
  run: Pick<Run, 'graph' | 'redactor' | 'inventory'>,
  tasks: readonly PlannedTask[],
): Digests {
  const { graph, redactor } = run;
  const digest = (data: unknown): string =>
    digestOf(JSON.stringify(redactor.occursIn(data) ? redactor.data(data, Infinity) : data));
  const bindings = new Map<string, Record<string, string>>();
  for (const task of tasks) {
    const isReadLater = task.observation.node.implied?.lookupOnly && task.outputsPending;
    if (!task.action && !isFollowUp(task) && !isReadLater) continue;
    const { node, key, schema, expected, taken } = task.observation;
    // Without the found side, since a plain value is no secret for taking the place of one.
    const declaration =
      task.changes &&
      expected &&
      new Changes(undefined, () => sidesOf(schema.table, undefined, expected), true);
    const digests: Record<string, string> = {};
    for (const [name, value] of Object.entries(optionsOf(graph, task)))
      if (value !== undefined) digests[OPTION + name] = digest(value);
    const fields = declaration?.fieldNodes() ?? [];
    for (const one of fields) {
      const name = one.key as string;
      const declared = getKey(node.task, name);
      if (isNil(declared) || isOwnOutput(declared, node.task, name)) continue;
      const isPending = contains(one.expected, (found) => isContent(found) && !found.measure());
      const isTaken = taken?.some(({ trail }) => trail[0]?.path === one.path);
      const value =
        isKnown(one.expected) && !isPending && !isTaken
          ? digest(toPlain(present(one, one.expected)))
          : '';
      const isWorkedOut = contains(
        declared,
        (found) => isOutput(found) || isTask(found) || (isContent(found) && found.once),
      );
      digests[name] = isWorkedOut
        ? `${digest(formOf(graph, one.field, declared))}:${value}`
        : value;
    }
    bindings.set(key, { ...digests, ...secretBindingsOf(run, task.observation, fields) });
  }
  return Object.fromEntries([...bindings].sort(([a], [b]) => byText(a, b)));
}

/** Whether two digests of one field may be of the same declaration. */
export function sameBinding(a: string | undefined, b: string | undefined): boolean {
  const [[formA, valueA], [formB, valueB]] = [a?.split(':') ?? [], b?.split(':') ?? []];
  return formA === formB && (valueA === valueB || valueA === '' || valueB === '');
}

function optionsOf(graph: Graph, { observation }: PlannedTask): Record<string, unknown> {
  const { via, options, scoped } = observation.node;
  const { after, refreshOn, lifecycle, ...plain } = options;
  const keysOf = (tasks: typeof after, scopes: readonly string[] = []): string[] | undefined => {
    const keys = [...listOf(tasks).flatMap((task) => graph.nodeOf(task)?.key ?? []), ...scopes];
    return keys.length > 0 ? keys.sort() : undefined;
  };
  return {
    ...plain,
    // The key has its name, and the plan has its target unless it waits.
    connection: via && formOfConnection(graph, via.declared.options()),
    absent: plain.absent || undefined,
    adopt: plain.adopt || undefined,
    lifecycle: lifecycle === 'Sync' ? undefined : lifecycle,
    after: keysOf(
      after,
      scoped.flatMap(({ name }) => name ?? []),
    ),
    refreshOn: keysOf(refreshOn),
  };
}

/** Functions and instances have no form, and a credential that is given as plain text must have none. */
function formOfConnection(graph: Graph, value: unknown, key = ''): Plain {
  if (isOutput(value)) return formOfOutput(graph, value);
  if (/pass|secret|token|credential|key|auth/i.test(key)) return SECRET;
  if (Array.isArray(value) || isPlainObject(value))
    return Object.entries(value).map(([name, part]) => [name, formOfConnection(graph, part, name)]);
  return typeof value === 'string'
    ? value.replace(/\/\/[^/]*@/, '//')
    : isObject(value)
      ? null
      : toPlain(value);
}

/** A declared value as it is written: tasks by key, outputs by how they are made, no secret. */
function formOf(graph: Graph, field: Field, value: unknown): Plain {
  if (field.secret) return SECRET;
  if (isTask(value)) return { $: 'task', key: graph.nodeOf(value)?.key ?? null };
  if (isOutput(value)) return formOfOutput(graph, value);
  if (isContent(value)) return value instanceof MemoryContent ? toPlain(value) : { $: 'content' };
  const type = concrete(field.type, value);
  const container = isContainer(type) ? type : concrete(ANY_TYPE, value);
  if (!isContainer(container) || !fits(container, value)) return toPlain(value);
  return partsOf(container, value).map((part) => [part.key, formOf(graph, part.field, part.value)]);
}

function formOfOutput(graph: Graph, output: Output<unknown>): Plain {
  const recipe = output[RECIPE]();
  if ('task' in recipe)
    return [formOf(graph, UNTYPED, recipe.task), 'field' in recipe ? recipe.field : null];
  if (recipe.form && 'randomPassword' in recipe.form) return toPlain(recipe.form);
  if (recipe.secret) return SECRET;
  const inputs = recipe.inputs.map((input) => formOf(graph, UNTYPED, input));
  return [recipe.form ? toPlain(recipe.form) : String(recipe.compute), ...inputs];
}
