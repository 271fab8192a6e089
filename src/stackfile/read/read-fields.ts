import { messageOf } from '../../core/errors.js';
import type { FieldTable } from '../../core/field-types.js';
import { getKey, isNil, setKey, type Data } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import { isLookup, noteDefaults } from '../../model/declare.js';
import { keyOf, mappingsOf, type FieldMapping } from '../../model/field-mapping.js';
import { isTask } from '../../model/task.js';
import { declaresSecret } from '../../values/masking.js';
import { UNTYPED } from '../format/fields.js';
import { unescapeKey } from '../format/syntax.js';
import { isTransformable, siblingValues, wrapSecrets } from '../format/transforms.js';
import { shownKey, type YamlNode } from '../yaml/nodes.js';
import { INVALID, isInvalid, type Reader, type ValuePosition } from './context.js';
import type { ErrorCollector } from './error-collector.js';

/** A field that the file gives. */
interface GivenField extends FieldMapping {
  readonly node: YamlNode;
  readonly position: ValuePosition;
  /** Before the field's transform. */
  readonly value: unknown;
}

/** Reads the fields of a task, or the members of a `t.object`, into `target`. */
export function readFields(
  reader: Reader,
  node: YamlNode,
  table: FieldTable,
  outer: ValuePosition,
  target: object,
): void {
  const { errors } = reader.context;
  const mappings = mappingsOf(table);
  const at = (key: string): ValuePosition => ({ ...outer, path: joinPath(outer.path, key) });
  const keyed = renameToKeys(errors, node, table, outer.path);
  const keys = mappings.map(({ key }) => key);
  // The transform of an outer field may take keys that are not fields.
  const others = outer.beforeTransform && keyed.kind === 'map' ? [...keyed.entries.keys()] : [];
  const role = `a field of ${outer.path || 'this type'}`;
  const members = errors.members(keyed, 'fields', [...keys, ...others], role);

  const given = mappings.flatMap((mapping): GivenField | [] => {
    const { field, key, toClass } = mapping;
    const member = members.get(key);
    if (!member || toClass.excluded) return [];
    const position = at(key);
    const before = toClass.transform ? { ...position, beforeTransform: true } : position;
    return { ...mapping, node: member, position, value: reader.read(member, field, before) };
  });
  const obj = (): Data => siblingValues(given.map(({ key, field, value }) => [key, field, value]));
  for (const one of given) {
    const value = transformed(reader, one, obj);
    if (value !== undefined) setKey(target, one.field.name, value);
  }
  if (isTask(target))
    noteDefaults(
      target,
      given.map(({ field }) => field.name),
    );
  for (const key of others.filter((one) => !keys.includes(one))) {
    const value = reader.read(members.get(key)!, UNTYPED, at(shownKey(key) === key ? key : '…'));
    setKey(target, outer.literal ? key : unescapeKey(key), value);
  }
  if (outer.beforeTransform) return;
  const onlyFinds = isLookup(target);
  for (const { field, key } of mappings) {
    if (!field.required || members.has(key) || !isNil(getKey(table.defaults(), field.name)))
      continue;
    if (onlyFinds && !field.identity) continue;
    errors.add(node, `${at(key).path} is required.`, 'Add it to the fields.');
    setKey(target, field.name, INVALID);
  }
}

/** A field with `@Expose({ name })` may also be given by its own name. This renames it to its key. */
function renameToKeys(
  errors: ErrorCollector,
  node: YamlNode,
  table: FieldTable,
  path: string,
): YamlNode {
  if (node.kind !== 'map') return node;
  const entries = [...node.entries].flatMap(([name, entry]) => {
    const key = keyOf(table, name);
    if (key === name || !node.entries.has(key)) return [[key, entry] as const];
    errors.add(entry.key, `${joinPath(path, key)} is given twice, here as ${name}.`, 'Keep one.');
    return [];
  });
  return { ...node, entries: new Map(entries) };
}

/** The value of a field after its `@Transform`, if it has one. */
function transformed(reader: Reader, given: GivenField, obj: () => Data): unknown {
  const { field, toClass, node, position, value } = given;
  if (!toClass.transform || isInvalid(value)) return value;
  // The transform is skipped, so the value is read again, this time with validation.
  if (!isTransformable(value)) return reader.read(node, field, position);
  const staysSecret = position.inSecret || field.secret;
  let result: unknown;
  try {
    result = toClass.transform(staysSecret ? value : wrapSecrets(field, value), obj());
  } catch (error) {
    const reason =
      position.inSecret || declaresSecret(field)
        ? 'the message is withheld, because it may hold a secret'
        : messageOf(error).replace(/\.$/, '');
    const detail = `The @Transform of ${position.path} failed: ${reason}.`;
    return reader.context.errors.add(node, detail) ?? INVALID;
  }
  return reader.check(node, field, result, position);
}
