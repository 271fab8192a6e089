// Where a task's declaration takes an output that is returned only once.
import type { ContainerType, Field } from '../../../core/field-types.js';
import { getKey, isNil, isObject, type Data } from '../../../core/objects.js';
import { joinPath } from '../../../core/paths.js';
import type { Graph, Node } from '../../../graph/graph.js';
import { classOf, schemaOf } from '../../../model/task-type.js';
import {
  assemble,
  fits,
  isContainer,
  itemKey,
  partPath,
  partsOf,
  type Part,
} from '../../../values/containers.js';
import { isOutput, isOwnOutput, RECIPE } from '../../../values/output.js';
import { contains } from '../../../values/scan.js';
import { concrete } from '../../../values/untyped.js';

/** A `once` field of a task. */
export interface Source {
  readonly node: Node;
  readonly field: string;
}

/** The smallest part of a declaration that holds such an output, and has a counterpart in found data. */
export interface Place {
  readonly path: string;
  /** The fields from the task's own down to this one, each with its path. */
  readonly trail: readonly { readonly field: Field; readonly path: string }[];
  readonly declared: unknown;
  /** What the object has there. */
  readonly found: unknown;
  readonly sources: readonly Source[];
}

/** A task that only looks something up reads its outputs in every run. */
export const isOnce = ({ task, implied }: Node, field: string): boolean =>
  schemaOf(classOf(task)).once.includes(field) && !implied?.lookupOnly;

export function sourcesIn(graph: Graph, value: unknown): Source[] {
  const sources: Source[] = [];
  contains(value, (found) => {
    const recipe = isOutput(found) ? found[RECIPE]() : undefined;
    if (recipe && 'inputs' in recipe) sources.push(...sourcesIn(graph, recipe.inputs));
    const node = recipe && 'field' in recipe && graph.nodeOf(recipe.task);
    if (node && isOnce(node, recipe.field)) sources.push({ node, field: recipe.field });
    return false;
  });
  return sources;
}

export function placesOf(graph: Graph, node: Node, actual?: Data): Place[] {
  const places: Place[] = [];
  replacePlaces(graph, node, actual, (place) => places.push(place));
  return places;
}

/** The task's declared fields, with what `replace` returns at each place. */
export function replacePlaces(
  graph: Graph,
  { task }: Node,
  actual: Data | undefined,
  replace: (place: Place) => unknown,
): Data {
  const walk = (
    field: Field,
    declared: unknown,
    found: unknown,
    path: string,
    above: Place['trail'],
  ): unknown => {
    const sources = sourcesIn(graph, declared);
    if (sources.length === 0) return declared;
    const trail = [...above, { field, path }];
    const type = isOutput(declared) ? undefined : concrete(field.type, declared);
    const whole = (): unknown => replace({ path, trail, declared, found, sources });
    if (!type || !isContainer(type) || !fits(type, declared)) return whole();
    const parts = partsOf(type, declared).map((part) => ({ ...part, name: nameOf(type, part) }));
    if (parts.some(({ name }) => name === undefined)) return whole();
    const others = fits(type, found) ? partsOf(type, found) : [];
    const byName = new Map(others.map((part) => [nameOf(type, part), part.value]));
    const replaced = parts.map(({ name = '', ...part }) => ({
      ...part,
      value: walk(part.field, part.value, byName.get(name), partPath(path, type, name), trail),
    }));
    return assemble(type, declared, replaced);
  };
  const fields: Data = {};
  for (const field of schemaOf(classOf(task)).table.fields) {
    const { name } = field;
    const declared = getKey(task, name);
    if (isNil(declared) || isOwnOutput(declared, task, name)) continue;
    fields[name] = walk(field, declared, actual?.[name], joinPath('', name), []);
  }
  return fields;
}

/** What a part is called on both sides. A set's members have no name, nor has an item with a computed key. */
function nameOf(type: ContainerType, { key, value }: Part): string | undefined {
  if (type.kind !== 'keyed') return type.kind === 'set' ? undefined : key;
  return isObject(value) && !isOutput(value) ? itemKey(type, value) : undefined;
}
