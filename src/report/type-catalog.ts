import type {
  Constructor,
  Field,
  FieldOptions,
  FieldTable,
  FieldType,
} from '../core/field-types.js';
import { getKey, isNil } from '../core/objects.js';
import { joinPath } from '../core/paths.js';
import { toPlain, type Plain } from '../diff/display/plain.js';
import { keyOf, mappingsOf, withFileKeys } from '../model/field-mapping.js';
import { declaredTypeName, schemaOf, typeNameOf } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import { declaresSecret } from '../values/masking.js';
import { isContent } from '../values/resource.js';
import { contains } from '../values/scan.js';

/** A field, or a member of one. `*` in a path stands for any item or entry. */
export interface FieldInfo {
  /** As a stack file writes it. */
  readonly path: string;
  /** The field's name in code, where `@Expose` gives it another in a file. */
  readonly property?: string;
  /** Whether a `@Transform` converts the value that a file gives. */
  readonly transformed?: true;
  /** As it is declared, without `t.`. */
  readonly type: string;
  readonly options: FieldOptions;
  readonly default?: Plain;
}

/** A task type as JSON data, taken from its field table. */
export interface TypeInfo {
  readonly type: string;
  readonly class: string;
  /** The fields that name the object. `name` is the task's. */
  readonly identity: readonly string[];
  readonly deletes: boolean;
  readonly refreshes: boolean;
  readonly fields: readonly FieldInfo[];
}

export function describeType(Class: Constructor): TypeInfo {
  const { table, identity } = schemaOf(Class);
  const hooks = Class.prototype as Task;
  return {
    type: typeNameOf(Class),
    class: Class.name,
    identity: identity.length > 0 ? identity.map(({ path }) => filePath(table, path)) : ['name'],
    deletes: hooks.delete !== undefined,
    refreshes: hooks.onRefresh !== undefined,
    fields: fieldsIn(table, '', [], false),
  };
}

/** The path of a nested field, by the keys of a stack file. */
function filePath(table: FieldTable, [name = '', ...rest]: readonly string[]): string {
  const type = table.byName.get(name)?.type;
  const inner =
    type?.kind === 'object' && rest.length > 0 ? `.${filePath(type.table(), rest)}` : '';
  return keyOf(table, name) + inner;
}

function fieldsIn(
  table: FieldTable,
  parent: string,
  outer: FieldTable[],
  masked: boolean,
): FieldInfo[] {
  // A class may hold itself.
  if (outer.includes(table)) return [];
  return mappingsOf(table).flatMap(({ field, key, toClass }) => {
    const { name, type, ...options } = field;
    if (typeof options.writeOnly === 'string') options.writeOnly = keyOf(table, options.writeOnly);
    const path = joinPath(parent, key);
    const initial = getKey(table.defaults(), name);
    const hidden = masked || declaresSecret(field);
    const info: FieldInfo = {
      path,
      ...(key !== name && { property: name }),
      ...(toClass.transform && { transformed: true }),
      type: typeText(withFileKeys({ type }).type),
      options,
      ...(!isNil(initial) && { default: hidden ? { $: 'secret' } : defaultOf(initial) }),
    };
    let [inner, at]: [Field, string] = [field, path];
    let secret = masked || field.secret === true;
    while ('of' in inner.type) {
      [inner, at] = [inner.type.of, `${at}[*]`];
      secret ||= inner.secret === true;
    }
    if (inner.type.kind !== 'object') return [info];
    return [info, ...fieldsIn(inner.type.table(), at, [...outer, table], secret)];
  });
}

/** A resource is not shown, since listing a type must not read a file. */
const defaultOf = (value: unknown): Plain =>
  contains(value, isContent) ? { $: 'other', value: '(content)' } : toPlain(value);

function typeText(type: FieldType): string {
  if (type.kind === 'ref') {
    const target = type.target?.();
    return target ? `ref(${declaredTypeName(target) ?? target.name})` : 'ref';
  }
  if ('of' in type) {
    const key = type.kind === 'keyed' ? [type.key.join(' + ')] : [];
    const item = `${type.of.secret ? 'secret ' : ''}${typeText(type.of.type)}`;
    const merge = 'merge' in type && type.merge ? ['merge'] : [];
    return `${type.name}(${[...key, item, ...merge].join(', ')})`;
  }
  const choices = type.kind === 'scalar' && type.choices;
  return choices ? `enum(${choices.join(', ')})` : type.name;
}
