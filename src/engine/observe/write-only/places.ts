// Where a task has values that cannot be read back, and which tasks they come from.
import type { Field, FieldTable } from '../../../core/field-types.js';
import { isAbsent } from '../../../core/markers.js';
import { getKey, isNil } from '../../../core/objects.js';
import { sidesOf } from '../../../diff/build-changes.js';
import { canonicalText } from '../../../diff/canonical-text.js';
import { rootNode } from '../../../diff/change-set.js';
import type { DiffNode } from '../../../diff/diff-node.js';
import type { Graph, Node } from '../../../graph/graph.js';
import { classOf, schemaOf } from '../../../model/task-type.js';
import { fits, isContainer, itemKey, partsOf } from '../../../values/containers.js';
import { isOutput, RECIPE } from '../../../values/output.js';
import { contains } from '../../../values/scan.js';
import type { Observation } from '../observation.js';
import { sourcesIn } from '../once/places.js';

/** A `writeOnly` field. Those below keys that are secret are one place, since its path is stored. */
export interface WriteOnlyPlace {
  readonly path: string;
  /** The paths of its fields. */
  readonly members: string[];
  /** Its value in canonical form. Undefined while that is unknown. */
  text: string | undefined;
  /** The tasks whose outputs it takes. */
  readonly sources: Set<Node>;
  /** Sending it would take a replacement. */
  immutable: boolean;
  /** An object that exists is not written there. */
  ignored: boolean;
}

const tables = new WeakMap<FieldTable, boolean>();

export function hasWriteOnly(table: FieldTable): boolean {
  let has = tables.get(table);
  if (has === undefined) {
    has = table.fields.some((field) => declaresWriteOnly(field, new Set()));
    tables.set(table, has);
  }
  return has;
}

/** The members of a set have no path, so they do not count. */
function declaresWriteOnly({ type, writeOnly }: Field, seen: Set<FieldTable>): boolean {
  if (writeOnly) return true;
  if ('of' in type) return type.kind !== 'set' && declaresWriteOnly(type.of, seen);
  if (type.kind !== 'object' || seen.has(type.table())) return false;
  seen.add(type.table());
  return type.table().fields.some((member) => declaresWriteOnly(member, seen));
}

/** Leaves out those that take a `once` output, which have receipts of their own. */
export function writeOnlyPlacesOf(
  graph: Graph,
  { node: { task, options }, schema: { table }, expected }: Observation,
): WriteOnlyPlace[] {
  const places = new Map<string, WriteOnlyPlace>();
  const walk = (node: DiffNode, declared: unknown, immutable: boolean, ignored: boolean): void => {
    const { field, expected: value } = node;
    if (isNil(value) || isAbsent(value) || field.setting || field.output) return;
    immutable ||= field.immutable === true;
    ignored ||= field.createOnly === true || node.ignore?.marked === true;
    if (field.writeOnly) {
      if (sourcesIn(graph, declared).length > 0) return;
      const { path } = node.secretRoot ?? node;
      const place = places.get(path) ?? newPlace(path);
      places.set(path, place);
      const text = canonicalText(field, value);
      place.members.push(node.path);
      place.text = text && place.text?.concat(JSON.stringify([node.path, text]));
      place.immutable ||= immutable;
      place.ignored &&= ignored;
      return addSources(graph, declared, place.sources);
    }
    const { type } = field;
    if (!declaresWriteOnly(field, new Set()) || !('of' in type || type.kind === 'object')) return;
    if (!isContainer(type) || !fits(type, value)) return;
    // All the parts of an output come from its tasks.
    const written = fits(type, declared) ? partsOf(type, declared) : undefined;
    const byKey = written && new Map(written.map((part) => [part.key, part.value]));
    for (const part of partsOf(type, value)) {
      const key = type.kind === 'keyed' ? itemKey(type, part.value) : part.key;
      if (key === undefined) continue;
      const child = node.child(type, key, part.field, undefined, part.value);
      walk(child, byKey ? byKey.get(part.key) : declared, immutable, ignored);
    }
  };
  walk(rootNode(sidesOf(table, undefined, expected, options)), task, false, false);
  return [...places.values()];
}

const newPlace = (path: string): WriteOnlyPlace => ({
  path,
  members: [],
  text: '',
  sources: new Set(),
  immutable: false,
  ignored: true,
});

function addSources(graph: Graph, declared: unknown, sources: Set<Node>): void {
  contains(declared, (found) => {
    const recipe = isOutput(found) ? found[RECIPE]() : undefined;
    if (recipe && 'inputs' in recipe) addSources(graph, recipe.inputs, sources);
    const node = recipe && 'task' in recipe && graph.nodeOf(recipe.task);
    if (node) sources.add(node);
    return false;
  });
}

const sourcesByGraph = new WeakMap<Graph, ReadonlySet<Node>>();

/** Whether a `writeOnly` field of any task, in the run or not, may take an output of this one. */
export function feedsWriteOnly(graph: Graph, node: Node): boolean {
  let sources = sourcesByGraph.get(graph);
  if (!sources) {
    const found = new Set<Node>();
    for (const { task, dependencies } of graph.nodes) {
      const { table } = schemaOf(classOf(task));
      if (dependencies.length === 0 || !hasWriteOnly(table)) continue;
      for (const field of table.fields)
        if (declaresWriteOnly(field, new Set())) addSources(graph, getKey(task, field.name), found);
    }
    sourcesByGraph.set(graph, (sources = found));
  }
  return sources.has(node);
}
