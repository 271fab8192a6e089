import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { declareField } from '../core/field-table.js';
import { captureTrace, type Trace } from '../core/site.js';
import { suggest } from '../core/text.js';
import { toField, type FieldSpec } from '../values/field.js';
import type { Output } from '../values/output.js';
import type { Task } from './base-classes.js';
import { fieldOutput, labelOf } from './declare.js';
import type { FieldName } from './props.js';
import { checkTypeName, classOf, registerType, schemaOf } from './task-type.js';

export { Task, type TaskLookup } from './base-classes.js';

/** A task type that can be instantiated. */
export type TaskClass<T extends Task = Task> = new () => T;

export const isTask = (value: unknown): value is Task => kindOf(value) === 'task';

function register(Class: TaskClass, name: string, trace: Trace): void {
  const prototype: unknown = Class.prototype;
  if (!isTask(prototype)) {
    throw new TrueupError('INVALID_DEFINITION', `${Class.name} must extend Task to be ${name}.`);
  }
  registerType({ name, Class, trace });
}

/** Names a task type. The name is stored in inventories, so it should never change. */
export function task(name: string): (Class: TaskClass, context?: ClassDecoratorContext) => void {
  checkTypeName(name);
  const trace = captureTrace(task);
  return (Class) => register(Class, name, trace);
}

/** `@task` and `@field` for code without decorator syntax. Returns the class. */
export function defineTask<C extends TaskClass>(
  Class: C,
  name: string,
  fields: Readonly<Record<string, FieldSpec>> = {},
): C {
  checkTypeName(name);
  for (const [key, spec] of Object.entries(fields)) {
    declareField(Class, key, toField(spec, `The field ${key} of ${name}`));
  }
  register(Class, name, captureTrace(defineTask));
  return Class;
}

/** The value that a field of `source` has once that task is done. It also orders the two tasks. */
export function output<T extends Task, K extends FieldName<T>>(
  source: T,
  field: K,
): Output<NonNullable<T[K]>> {
  if (!isTask(source)) throw new TrueupError('INVALID_VALUE', 'output() takes a task first.');
  const { byName } = schemaOf(classOf(source)).table;
  if (byName.has(field)) return fieldOutput(source, field);
  throw new TrueupError('INVALID_VALUE', `${labelOf(source)} has no field ${field} to output.`, {
    hint: suggest(field, byName.keys()),
  });
}
