import { createHash } from 'node:crypto';
import type { Field, FieldTable } from '../core/field-types.js';
import { isAbsent } from '../core/markers.js';
import { getKey, isNil, setKey, type Data } from '../core/objects.js';
import { fits, holdsItems, isContainer, partsOf, type Part } from '../values/containers.js';
import { concrete } from '../values/untyped.js';
import { actualForm } from './leaves.js';

/** A value with a digest in place of each leaf. */
type Digests = string | readonly Digests[] | { readonly [key: string]: Digests };

const digest = (text: string): string =>
  createHash('sha256').update(text).digest('base64url').slice(0, 11);

/** Whether `find` can be expected to return the field as it was declared. */
const isReadBack = ({ setting, id, output, identity, writeOnly, createOnly }: Field): boolean =>
  !(setting || id || output || identity || writeOnly || createOnly);

const fieldsOf = (table: FieldTable, values: Data): Part[] =>
  table.fields.map((field) => ({ key: field.name, field, value: values[field.name] }));

/** Digests of declared values, to match found ones against later. Give it no secret. */
export const digestValues = (table: FieldTable, values: Data): Digests =>
  digestParts(fieldsOf(table, values));

function digestParts(parts: readonly Part[]): Digests {
  const digests: Record<string, Digests> = {};
  for (const { key, field, value } of parts)
    if (isReadBack(field) && !isNil(value) && !isAbsent(value))
      setKey(digests, key, digestValue(field, value));
  return digests;
}

function digestValue(field: Field, value: unknown): Digests {
  const type = concrete(field.type, value);
  if (!isContainer(type)) return digest(actualForm(type, value) ?? '');
  if (!fits(type, value)) return '';
  const parts = partsOf(type, value);
  return holdsItems(type)
    ? parts.map((part) => digestValue(part.field, part.value))
    : digestParts(parts);
}

/** Whether found values have all that was declared. Their resources must have been loaded. */
export const matchesDigests = (table: FieldTable, values: Data, digests: Digests): boolean =>
  partsMatch(fieldsOf(table, values), digests);

function partsMatch(parts: readonly Part[], digests: Digests): boolean {
  const byKey = new Map(parts.map((part) => [part.key, part]));
  return Object.keys(digests).every((key) =>
    matches(byKey.get(key), getKey(digests as object, key) as Digests),
  );
}

function matches(part: Part | undefined, digests: Digests): boolean {
  if (isNil(part?.value)) return typeof digests !== 'string' && Object.keys(digests).length === 0;
  const { field, value } = part;
  const type = concrete(field.type, value);
  if (!isContainer(type)) {
    const form = actualForm(type, value);
    return form !== undefined && digest(form) === digests;
  }
  if (!fits(type, value) || typeof digests === 'string') return false;
  const parts = partsOf(type, value);
  if (!Array.isArray(digests)) return partsMatch(parts, digests);
  const items = digests as readonly Digests[];
  if (parts.length !== items.length) return false;
  return type.kind === 'list'
    ? items.every((item, index) => matches(parts[index], item))
    : items.every((item) => parts.some((one) => matches(one, item)));
}
