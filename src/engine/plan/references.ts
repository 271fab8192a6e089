// Which objects point at which: by a task's declaration, and by what `find` returned.
import type { Constructor, Field, FieldTable } from '../../core/field-types.js';
import { getKey, isNil, isObject, type Data } from '../../core/objects.js';
import { idText } from '../../diff/leaves.js';
import type { Graph, Node } from '../../graph/graph.js';
import type { ObjectKey } from '../../inventory/entry.js';
import { idFieldOf } from '../../model/identity.js';
import { classOf, declaredTypeName, schemaOf } from '../../model/task-type.js';
import { isTask, type Task } from '../../model/task.js';
import { fits, isContainer, partsOf } from '../../values/containers.js';
import { isOutput, RECIPE } from '../../values/output.js';
import { ANY_REF, concrete, isReference } from '../../values/untyped.js';

interface Position {
  /** The task's field that holds it. */
  readonly field: string;
  /** It is in the identity or is immutable, so the object cannot outlive what it points at. */
  readonly fixed: boolean;
}

/** A task in another's declaration, or an output of that task's ID. */
export interface DeclaredReference extends Position {
  readonly node: Node;
}

/** An ID in an object's values. */
export interface FoundReference extends Position {
  readonly id: string;
  /** The kinds of object that it may be the ID of. */
  readonly targets: readonly Constructor[];
}

type LeafVisitor = (field: Field, value: unknown, fixed: boolean) => void;

function visitLeaves(field: Field, value: unknown, fixed: boolean, visit: LeafVisitor): void {
  if (isNil(value) || field.output || field.id || field.setting) return;
  fixed ||= field.identity === true || field.immutable === true;
  const type = concrete(field.type, value);
  if (!isContainer(type) || isTask(value) || !fits(type, value)) return visit(field, value, fixed);
  for (const part of partsOf(type, value)) visitLeaves(part.field, part.value, fixed, visit);
}

function taskIn(value: unknown): object | undefined {
  if (isTask(value)) return value;
  const recipe = isOutput(value) ? value[RECIPE]() : undefined;
  if (!recipe || !('field' in recipe)) return undefined;
  const Class = classOf(recipe.task);
  return schemaOf(Class).table.byName.get(recipe.field) === idFieldOf(Class)
    ? recipe.task
    : undefined;
}

const NONE: readonly never[] = [];
const declared = new WeakMap<Node, readonly DeclaredReference[]>();

export function declaredReferences(graph: Graph, node: Node): readonly DeclaredReference[] {
  if (node.dependencies.length === 0) return NONE;
  const known = declared.get(node);
  if (known) return known;
  const references: DeclaredReference[] = [];
  for (const field of schemaOf(classOf(node.task)).table.fields) {
    const given = getKey(node.task, field.name);
    if (!isObject(given)) continue;
    visitLeaves(field, given, false, (_, value, fixed) => {
      const task = taskIn(value);
      const other = task && graph.nodeOf(task);
      if (other && other !== node) references.push({ node: other, field: field.name, fixed });
    });
  }
  declared.set(node, references);
  return references;
}

/**
 * The IDs in `values`. They are those in reference fields, and any text in a field for which the
 * task declares one of `references`.
 */
export function foundReferences(
  table: FieldTable,
  values: Data,
  references: readonly DeclaredReference[] = NONE,
): FoundReference[] {
  const found: FoundReference[] = [];
  for (const field of table.fields) {
    const own = references.filter((one) => one.field === field.name);
    const classes = [...new Set(own.map(({ node }) => classOf(node.task)))];
    if (classes.length === 0 && !isTask(values[field.name]) && !mayHoldReference(field)) continue;
    visitLeaves(field, values[field.name], false, ({ type }, value, fixed) => {
      const target = type.kind === 'ref' ? type.target?.() : undefined;
      const targets = target ? [target] : isTask(value) ? [classOf(value)] : classes;
      const isId = typeof value === 'string' || typeof value === 'number' || isReference(value);
      const spelling = type.kind === 'ref' ? type : (ANY_REF as typeof type & { kind: 'ref' });
      const id = isId && targets.length > 0 ? idText(spelling, value) : undefined;
      if (typeof id === 'string') found.push({ id, targets, field: field.name, fixed });
    });
  }
  return found;
}

/** What an object was found to lie in, by the fixed references that its task leaves open. */
export function undeclaredContainers(table: FieldTable, expected: Data, found: Data): ObjectKey[] {
  const containers: ObjectKey[] = [];
  for (const { name: field, type: ref, identity, immutable } of table.fields) {
    if (ref.kind !== 'ref' || !(identity || immutable) || isTask(expected[field])) continue;
    const Class = ref.target?.();
    const [type, name] = [Class && declaredTypeName(Class), idText(ref, found[field])];
    if (!Class || !type || typeof name !== 'string') continue;
    const schema = schemaOf(Class);
    const canonical = schema.identity.length > 1 ? name.split('/') : [name];
    containers.push(schema.id ? { type, name, id: name } : { type, name, canonical });
  }
  return containers;
}

function mayHoldReference({ type }: Field, outer: readonly FieldTable[] = NONE): boolean {
  if ('of' in type) return mayHoldReference(type.of, outer);
  if (type.kind !== 'object') return type.kind === 'ref';
  const table = type.table();
  return (
    !outer.includes(table) && table.fields.some((one) => mayHoldReference(one, [...outer, table]))
  );
}

/** Whether a reference may be to an object of this class. */
export const mayPointAt = ({ targets }: FoundReference, Class: Constructor): boolean =>
  targets.some(
    (target) =>
      Class === target ||
      Class.prototype instanceof target ||
      (declaredTypeName(target) ?? '') === declaredTypeName(Class),
  );

/** The text by which found data refers to a task's object. */
export function referenceIdOf(instance: Task, found: Data): string | undefined {
  const { id } = schemaOf(classOf(instance));
  const value = (id && found[id.name]) ?? instance;
  const spelling = { ...ANY_REF, kind: 'ref', target: () => classOf(instance) } as const;
  const text = idText(spelling, value);
  return typeof text === 'string' ? text : undefined;
}
