import { TrueupError } from '../core/errors.js';
import { declareTypeName, ownTypeName, tableOf } from '../core/field-table.js';
import type { Constructor, Field, FieldTable, NamedField } from '../core/field-types.js';
import type { Trace } from '../core/site.js';
import { t } from '../values/types.js';

/** One of the fields that name a task's object, perhaps inside a `t.object`. */
export interface IdentityField {
  readonly path: readonly string[];
  readonly field: Field;
}

/** What a class's fields say about its objects. */
export interface Schema {
  readonly table: FieldTable;
  readonly id: NamedField | undefined;
  /** Empty where the task's name is the identity. */
  readonly identity: readonly IdentityField[];
  /** The object's name is part of the identity, and no two objects can share that. */
  readonly uniqueName: boolean;
  /** The field that holds the object's name, if the task's name is only its default. */
  readonly nameField: string | undefined;
  /** The `id` and `output` fields. */
  readonly assigned: readonly NamedField[];
  /** The names of the `once` fields. */
  readonly once: readonly string[];
}

export interface TaskType {
  readonly name: string;
  readonly Class: Constructor;
  /** Where it was defined. */
  readonly trace: Trace;
}

const RESERVED = new Set([
  ...['name', 'find', 'apply', 'delete', 'checkChanges', 'checkDelete', 'findDependencies'],
  ...['isReady', 'isMarked', 'locate', 'findNeeds', 'onRefresh', 'compareWithId', 'toJSON'],
]);

const schemas = new WeakMap<Constructor, Schema>();
const names = new WeakMap<Constructor, string>();

/** Shared by all copies of the library, so that any of them can prune any loaded type. */
const registry = ((globalThis as Record<symbol, unknown>)[Symbol.for('trueup.types')] ??=
  new Map()) as Map<string, TaskType>;

const invalid = (detail: string, hint: string): TrueupError =>
  new TrueupError('INVALID_DEFINITION', detail, { hint });

export function checkTypeName(name: unknown): void {
  if (typeof name === 'string' && /^[A-Za-z][\w.-]*$/.test(name)) return;
  throw invalid(
    `${typeof name === 'string' ? JSON.stringify(name) : `A ${typeof name}`} cannot name a task type.`,
    "Write @task('acme.Queue'), with letters, digits, dots, dashes and underscores.",
  );
}

/** A later definition of a name replaces the earlier one, as when a stack file is loaded again. */
export function registerType(type: TaskType): void {
  declareTypeName(type.Class, type.name);
  registry.set(type.name, type);
  schemas.delete(type.Class);
  names.delete(type.Class);
}

export const findType = (name: string): TaskType | undefined => registry.get(name);

/** The names of all types that have been loaded. */
export const typeNames = (): string[] => [...registry.keys()];

export const classOf = (task: object): Constructor => task.constructor as Constructor;

/** `ownTypeName`, cached: it is asked for each task of a run. */
export function declaredTypeName(Class: Constructor): string | undefined {
  let name = names.get(Class);
  if (name === undefined) {
    name = ownTypeName(Class);
    if (name !== undefined) names.set(Class, name);
  }
  return name;
}

export function typeNameOf(Class: Constructor): string {
  const name = declaredTypeName(Class);
  if (name !== undefined) return name;
  throw invalid(
    `The class ${Class.name} has no task type.`,
    `Put @task('acme.${Class.name}') on it, or call defineTask().`,
  );
}

export function schemaOf(Class: Constructor): Schema {
  let schema = schemas.get(Class);
  if (!schema) schemas.set(Class, (schema = describe(Class)));
  return schema;
}

function describe(Class: Constructor): Schema {
  const table = tableOf(Class);
  const reserved = table.fields.find(({ name }) => RESERVED.has(name) || name in Object.prototype);
  if (reserved) {
    throw invalid(
      `${Class.name} cannot have a field called ${reserved.name}.`,
      'Task uses that name.',
    );
  }
  const [id, second] = table.fields.filter((field) => field.id);
  if (id && second) {
    throw invalid(
      `${Class.name} has two id fields, ${id.name} and ${second.name}.`,
      'Make one of them { output: true }.',
    );
  }
  const all = identityIn(table, [], []);
  const named = nameFieldIn(Class, all);
  const identity = all.filter((one) => one !== named);
  const uniqueName =
    named !== undefined || ((Class as { uniqueName?: boolean }).uniqueName ?? false);
  // The name comes last either way, so stored identities hold when a type gains a field for it.
  if (named) identity.push(named);
  else if (uniqueName && identity.length > 0)
    identity.push({ path: ['name'], field: { type: t.string } });
  for (const { path, field } of identity) {
    if (['scalar', 'ref', 'any'].includes(field.type.kind)) continue;
    throw invalid(
      `${Class.name}.${path.join('.')} is a t.${field.type.name}, which cannot be an identity.`,
      'An identity is made of single values and references.',
    );
  }
  return {
    table,
    id,
    identity,
    uniqueName,
    nameField: named?.path[0],
    assigned: table.fields.filter((field) => field.id || field.output),
    once: table.fields.filter((field) => field.once).map(({ name }) => name),
  };
}

function nameFieldIn(
  Class: Constructor,
  identity: readonly IdentityField[],
): IdentityField | undefined {
  const named = identity.filter(({ field }) => field.identity === 'name');
  const wrong = named.find(
    ({ path, field }, index) =>
      index > 0 || path.length > 1 || field.type.kind !== 'scalar' || field.required,
  );
  if (!wrong) return named[0];
  throw invalid(
    `${Class.name}.${wrong.path.join('.')} cannot hold the object's name.`,
    "Give { identity: 'name' } to one top-level field of text that is not required.",
  );
}

function identityIn(
  table: FieldTable,
  at: readonly string[],
  outer: FieldTable[],
): IdentityField[] {
  if (outer.includes(table)) return [];
  return table.fields.flatMap((field) => {
    const path = [...at, field.name];
    if (field.identity) return { path, field };
    return field.type.kind === 'object'
      ? identityIn(field.type.table(), path, [...outer, table])
      : [];
  });
}
