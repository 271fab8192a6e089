import type { ClassTransformOptions, TransformFnParams } from 'class-transformer';
import type { Constructor, FieldTable, NamedField } from '../../core/field-types.js';
import { lazyPackage } from '../../core/lazy.js';
import { getKey, setKey, type Data } from '../../core/objects.js';
import type { Members } from '../read/error-collector.js';
import type { YamlNode } from '../yaml/nodes.js';

const transformer = lazyPackage<typeof import('class-transformer')>('class-transformer');

/** Converts one field's value. Undefined leaves the field out. */
type Convert<From> = (field: NamedField, value: From) => unknown;

interface Options extends ClassTransformOptions {
  readonly convert: Convert<never>;
}

interface Mapping {
  readonly Class: new () => object;
  /** A class inherits its parent's transforms. A group for each class makes only its own run. */
  readonly groups: string[];
  /** Members such as `constructor`, which class-transformer passes over. */
  readonly reserved: readonly NamedField[];
}

const mappings = new WeakMap<FieldTable, Mapping>();

/** Decorates a task's class from its field table. A `t.object` gets a class of its own for that. */
function mappingOf(table: FieldTable, Class: Constructor = class {}): Mapping {
  let mapping = mappings.get(table);
  if (mapping) return mapping;
  const { Expose, Transform } = transformer();
  const groups = [`trueup:${crypto.randomUUID()}`];
  const reserved = table.fields.filter(({ name }) => name in Object.prototype);
  for (const field of table.fields) {
    if (reserved.includes(field)) continue;
    const run = ({ obj, key, options }: TransformFnParams): unknown => {
      const value = (obj as Data)[key] as never;
      return value === undefined ? undefined : (options as Options).convert(field, value);
    };
    Expose()(Class.prototype as object, field.name);
    Transform(run, { groups })(Class.prototype as object, field.name);
  }
  mappings.set(table, (mapping = { Class: Class as new () => object, groups, reserved }));
  return mapping;
}

const optionsFor = ({ groups }: Mapping, convert: Convert<never>): Options => ({
  strategy: 'excludeAll',
  exposeUnsetFields: false,
  groups,
  convert,
});

/** Fills `task` from the nodes of its fields. With no task, makes the data of a `t.object`. */
export function toInstance(
  table: FieldTable,
  members: Members,
  convert: Convert<YamlNode>,
  task?: object,
): object {
  const mapping = mappingOf(table, task?.constructor as Constructor | undefined);
  const plain = Object.fromEntries([...members].filter(([name]) => !(name in Object.prototype)));
  const instance = task ?? new mapping.Class();
  transformer().plainToClassFromExist(instance, plain, optionsFor(mapping, convert));
  if (task) return task;
  const data = { ...instance };
  for (const field of mapping.reserved) {
    const node = members.get(field.name);
    if (node) setKey(data, field.name, convert(field, node));
  }
  return data;
}

/** The fields of a task, given its class, or the members of a `t.object`, as plain data. */
export function toPlain(
  table: FieldTable,
  source: object,
  convert: Convert<unknown>,
  Class?: Constructor,
): Data {
  const mapping = mappingOf(table, Class);
  const instance = Class ? source : new mapping.Class();
  for (const field of Class ? [] : table.fields)
    if (!mapping.reserved.includes(field)) setKey(instance, field.name, getKey(source, field.name));
  // class-transformer would go on into each result and drop keys such as `constructor` from maps.
  // It leaves a function alone.
  const boxed: Convert<unknown> = (field, value) => {
    const result = convert(field, value);
    return () => result;
  };
  const boxes = transformer().instanceToPlain(instance, optionsFor(mapping, boxed));
  const plain: Data = {};
  for (const field of table.fields) {
    const own = mapping.reserved.includes(field) ? getKey(source, field.name) : undefined;
    const box = getKey(boxes, field.name) as (() => unknown) | undefined;
    const value = own === undefined ? box?.() : convert(field, own);
    if (value !== undefined) setKey(plain, field.name, value);
  }
  return plain;
}
