import { TrueupError } from '../core/errors.js';
import type { Field, FieldTable } from '../core/field-types.js';
import { getKey, hide, isNil, isObject, isPlainObject, type Data } from '../core/objects.js';
import { captureTrace, siteOf, type Site, type Trace } from '../core/site.js';
import { ListOutput } from '../values/list-output.js';
import { Output, secret } from '../values/output.js';
import { isContent } from '../values/resource.js';
import type { Resolved } from '../values/resolve.js';
import { Validator } from '../values/validate.js';
import { classOf, declaredTypeName, schemaOf } from './task-type.js';

const TRACE = Symbol.for('trueup.trace');
const SITE = Symbol.for('trueup.site');
const DEFAULTS = Symbol.for('trueup.defaults');
const LOOKUP = Symbol.for('trueup.lookup');
const RESOLVED = Symbol.for('trueup.resolved');

interface Named {
  readonly name: string;
}

/** `type/name`: a task's key without its `@connection` suffix. */
export function labelOf(task: Named): string {
  const Class = classOf(task);
  return `${declaredTypeName(Class) ?? Class.name}/${task.name}`;
}

/** Where a task was declared. */
export const siteOfTask = (task: object): Site | undefined =>
  (task as { [SITE]?: Site })[SITE] ?? siteOf((task as { [TRACE]?: Trace })[TRACE]);

/**
 * For tasks that are made from data: plans and errors name `where`, not the code that declares them.
 * It is a place in a file, or a running function, which stands for the line that called it.
 */
export function declaredAt<T extends Named>(
  where: Site | ((...args: never[]) => unknown),
  declare: () => T,
): T {
  const isCaller = typeof where === 'function';
  try {
    const task = declare();
    if (isCaller) hide(task, TRACE, captureTrace(where));
    else hide(task, SITE, where);
    return task;
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const { code, detail, hint, task } = error;
    const site = isCaller ? siteOf(captureTrace(where)) : where;
    throw new TrueupError(code, detail, { hint, task, site });
  }
}

/** The values that a run's copy of a task is compared by. A declared task has none. */
export const resolvedOf = (task: object): Resolved | undefined =>
  (task as { [RESOLVED]?: Resolved })[RESOLVED];

export const attachResolved = (task: object, resolved: Resolved): void =>
  hide(task, RESOLVED, resolved);

export function fieldOutput<V>(task: Named, field: string, refusesMap = false): Output<V> {
  const label = `output ${field} of ${labelOf(task)}`;
  return schemaOf(classOf(task)).table.byName.get(field)?.type.kind === 'list'
    ? new ListOutput(label, { task, field }, refusesMap)
    : new Output(label, { task, field });
}

/** Whether `scope.lookup` declared the task. */
export const isLookup = (task: object): boolean => LOOKUP in task;

/** The required fields that a lookup goes without. Its type's hooks may count on them. */
export const fieldsLeftOut = (task: object): string[] =>
  isLookup(task)
    ? schemaOf(classOf(task)).table.fields.flatMap(({ name, required }) =>
        required && isNil(getKey(task, name)) ? name : [],
      )
    : [];

export const isLookupOnly = (task: object): boolean =>
  (task.constructor as { lookupOnly?: boolean }).lookupOnly === true || isLookup(task);

/** The fields that hold their class default because the declaration left them out. */
export const defaultedFields = (task: object): readonly string[] =>
  (task as { [DEFAULTS]?: string[] })[DEFAULTS] ?? [];

/** For a task whose fields are assigned later: `given` are the names of those that were. */
export function noteDefaults(task: object, given: readonly string[]): void {
  const names = schemaOf(classOf(task)).table.fields.map(({ name }) => name);
  const defaulted = names.filter((name) => !given.includes(name) && !isNil(getKey(task, name)));
  if (defaulted.length > 0) hide(task, DEFAULTS, defaulted);
}

/** A default that names the object, or steers how it is read, holds even for a task that only reads. */
export const isNeededToFind = (field: Field): boolean =>
  Boolean(field.identity || field.id || field.setting);

/** A new task with the name and place of `original`. `given` must be valid, and replaces its fields. */
export function redeclare<T extends Named>(original: T, given: Data): T {
  const Class = classOf(original) as new () => T;
  const task = new Class();
  const fields = task as unknown as Data;
  const { table } = schemaOf(Class);
  for (const key of Reflect.ownKeys(original)) {
    if (key === DEFAULTS || table.byName.has(key as string)) continue;
    Object.defineProperty(task, key, Object.getOwnPropertyDescriptor(original, key) ?? {});
  }
  assignFields(table, fields, given, isLookup(original));
  finishDeclaration(task);
  return task;
}

function assignFields(table: FieldTable, fields: Data, props: object, lookup: boolean): void {
  let defaulted: string[] | undefined;
  for (const field of table.fields) {
    const { name } = field;
    const given = getKey(props, name);
    if (given !== undefined) fields[name] = given;
    else if (isNil(fields[name])) continue;
    else if (lookup && !isNeededToFind(field)) fields[name] = undefined;
    else (defaulted ??= []).push(name);
  }
  if (defaulted) hide(fields, DEFAULTS, defaulted);
}

/** Makes a lookup of a new task whose fields are assigned later. */
export function markAsLookup(task: Named): void {
  hide(task, LOOKUP, true);
  assignFields(schemaOf(classOf(task)).table, task as unknown as Data, {}, true);
}

function asSecret(value: unknown): unknown {
  const whole =
    typeof value === 'string' ||
    typeof value === 'number' ||
    value instanceof Uint8Array ||
    isContent(value);
  return whole ? secret(value) : value;
}

/** Constructs first and assigns afterwards, since field initialisers would overwrite the props. */
export function declareTask<T extends Named>(
  Class: new () => T,
  name: string,
  props: unknown,
  trace: Trace,
  lookup = false,
): T {
  const { table } = schemaOf(Class);
  const task = new Class();
  const fields = task as unknown as Data;
  const refuse = (detail: string, hint?: string): TrueupError =>
    new TrueupError('INVALID_VALUE', detail, { task: labelOf(task), site: siteOf(trace), hint });

  fields.name = typeof name === 'string' ? name : '?';
  hide(task, TRACE, trace);
  if (lookup) hide(task, LOOKUP, true);
  if (typeof name !== 'string' || name === '') {
    throw refuse(
      "A task's name must be text that is not empty.",
      'The name comes first, then the props. It cannot be an output or a secret.',
    );
  }
  if (!isObject(props) || Array.isArray(props)) throw refuse('The props must be an object.');

  const validator = new Validator();
  validator.names(table, props, '');
  try {
    assignFields(table, fields, props, lookup);
    for (const field of table.fields) {
      const value = fields[field.name];
      if (lookup && !field.identity && isNil(value)) continue;
      validator.value(field, value, field.name, false);
    }
  } catch (error) {
    throw error instanceof TrueupError ? refuse(error.detail, error.hint) : error;
  }
  if (validator.problems.length > 0) throw refuse(validator.problems.join('\n'));
  finishDeclaration(task);
  return task;
}

/** The last step of declaring a task, once its fields are assigned and valid. */
export function finishDeclaration(task: Named): void {
  const { table, assigned, nameField } = schemaOf(classOf(task));
  const fields = task as unknown as Data;
  if (nameField !== undefined) fields[nameField] ??= task.name;

  // Wrap secret fields in `secret()`, so that `db.password` stays secret when passed to another
  // task.
  for (const { name: field, secret: isSecret, type } of table.fields) {
    const value = fields[field];
    if (!isSecret) continue;
    const entries = type.kind === 'map' && isPlainObject(value) && Object.entries(value);
    fields[field] = entries
      ? Object.fromEntries(entries.map(([key, part]) => [key, asSecret(part)]))
      : asSecret(value);
  }

  // Fill unset `id` and `output` fields with outputs. Otherwise `role.arn`, passed to another task,
  // would be undefined, which means don't care.
  for (const { name: field } of assigned) {
    // On other types, programs for 0.1 may map the whole list through the field itself.
    if (isNil(fields[field])) fields[field] = fieldOutput(task, field, isLookupOnly(task));
  }
}
