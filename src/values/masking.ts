import { INSPECT } from '../core/brands.js';
import type { Field, FieldTable, FieldType } from '../core/field-types.js';
import { MASKED } from '../core/markers.js';
import { getKey, isNil, isObject, setKey, type Data } from '../core/objects.js';
import type { PathTree, Segment } from '../core/paths.js';
import { assemble, fits, isContainer, partsOf } from './containers.js';
import { ANY_TYPE } from './field.js';
import { isContent } from './resource.js';
import type { Resolved } from './resolve.js';
import { contains } from './scan.js';
import { concrete } from './untyped.js';

/** Whether a field, or any field inside it, is declared `secret`. */
export function declaresSecret(field: Field, seen = new Set<FieldTable>()): boolean {
  const { type } = field;
  if (field.secret) return true;
  if ('of' in type) return declaresSecret(type.of, seen);
  if (type.kind !== 'object' || seen.has(type.table())) return false;
  seen.add(type.table());
  return type.table().fields.some((member) => declaresSecret(member, seen));
}

/** Whether there is a secret at, above or below a path. */
export function touchesSecret(
  table: FieldTable,
  secrets: PathTree | undefined,
  [first, ...rest]: readonly Segment[],
): boolean {
  if (first === undefined) return false;
  let field: Field | undefined = table.byName.get(String(first));
  let tree = secrets?.child(first);
  for (const key of rest) {
    if (field?.secret || tree?.marked) return true;
    field = field && memberOf(field.type, key);
    tree = tree?.child(key);
  }
  return tree !== undefined || (field !== undefined && declaresSecret(field));
}

function memberOf(type: FieldType, key: Segment): Field | undefined {
  if ('of' in type) return type.of;
  return type.kind === 'object' ? type.table().byName.get(String(key)) : undefined;
}

/** The fields of `source` for printing: one that holds a secret anywhere is masked whole. */
export function maskedFields(
  table: FieldTable,
  source: object,
  secrets: PathTree | undefined,
): Data {
  const shown: Data = {};
  for (const { name } of table.fields) {
    const value = getKey(source, name);
    if (!isNil(value))
      shown[name] = touchesSecret(table, secrets, [name]) ? MASKED : withoutText(value);
  }
  return shown;
}

/** Stands where a resource would be printed. */
const UNREAD = Object.freeze(
  Object.create({ [INSPECT]: () => '<resource>', toJSON: () => ({ $: 'resource' }) }) as object,
);

/** In JSON a resource is its text, which may turn out to be a secret, or be unreadable. */
function withoutText(value: unknown): unknown {
  if (isContent(value)) return UNREAD;
  if (!contains(value, isContent)) return value;
  if (Array.isArray(value)) return value.map(withoutText);
  if (value instanceof Map || value instanceof Set) return value;
  return Object.fromEntries(
    Object.entries(value as object).map(([key, part]) => [key, withoutText(part)]),
  );
}

/** Resolved values with each `secret()` replaced by a mask. */
export function withoutSecrets({ values, secretParts }: Resolved): Data {
  if (!secretParts) return values;
  const strip = (value: unknown): unknown => {
    if (!isObject(value) || isContent(value)) return value;
    const type = concrete(ANY_TYPE, value);
    if (!isContainer(type) || !fits(type, value)) return value;
    const masked = new Set(secretParts.get(value));
    const parts = partsOf(type, value).map((part) => ({
      ...part,
      value: masked.has(part.key) ? MASKED : strip(part.value),
    }));
    return assemble(type, value, parts);
  };
  const stripped: Data = {};
  for (const [name, value] of Object.entries(values)) {
    setKey(stripped, name, secretParts.get(values)?.includes(name) ? MASKED : strip(value));
  }
  return stripped;
}
