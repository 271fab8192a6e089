import type { Field, FieldTable } from '../core/field-types.js';
import { isNil, isPlainObject, type Data } from '../core/objects.js';
import { isOwnOutput } from '../values/output.js';
import { isContent } from '../values/resource.js';
import { concrete } from '../values/untyped.js';

/** Anything deeper, or cyclic, is left to the full comparison. */
const DEEPEST = 16;

/**
 * A fast check, which copies neither side, that every declared value is found with the same
 * spelling and order. False means only that the rules of compare.ts have to decide. Resources count
 * only if they are `pinned`, since measuring a declared one would fix its content for later runs.
 */
export function fastEqual(
  { fields }: FieldTable,
  actual: object,
  expected: object,
  pinned: boolean,
): boolean {
  for (const field of fields) {
    const value = (expected as Data)[field.name];
    if (isNil(value) || same(field, (actual as Data)[field.name], value, 0)) continue;
    if (field.setting || isOwnOutput(value, expected, field.name)) continue;
    if (!pinned || !sameContent((actual as Data)[field.name], value)) return false;
  }
  return true;
}

function sameContent(actual: unknown, expected: unknown): boolean {
  if (!isContent(actual) || !isContent(expected)) return false;
  const declared = expected.measure();
  return declared !== undefined && actual.measure()?.equals(declared) === true;
}

function same(field: Field, actual: unknown, expected: unknown, depth: number): boolean {
  if (isNil(expected)) return true;
  if (typeof expected !== 'object') return actual === expected && typeof expected !== 'function';
  return depth < DEEPEST && sameParts(field, actual, expected, depth + 1);
}

function sameParts(field: Field, actual: unknown, expected: object, depth: number): boolean {
  const type = concrete(field.type, expected);
  if (type.kind === 'list' || type.kind === 'set') {
    if (!Array.isArray(actual) || !Array.isArray(expected)) return false;
    return (
      actual.length === expected.length &&
      expected.every((item, index) => same(type.of, actual[index], item, depth))
    );
  }
  if (!isPlainObject(actual) || !isPlainObject(expected)) return false;
  if (type.kind === 'object') {
    const table = type.table();
    return table.fields.every((member) => {
      const given = expected[member.name];
      const value = given === undefined ? table.defaults()[member.name] : given;
      return same(member, actual[member.name], value, depth);
    });
  }
  if (type.kind !== 'map') return false;
  const keys = Object.keys(expected);
  return (
    (type.open || keys.length === Object.keys(actual).length) &&
    keys.every(
      (key) => Object.hasOwn(actual, key) && same(type.of, actual[key], expected[key], depth),
    )
  );
}
