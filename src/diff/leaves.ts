import { kindOf } from '../core/brands.js';
import { messageOf, TrueupError } from '../core/errors.js';
import type { LeafType, RefType } from '../core/field-types.js';
import { isUnknown, UNKNOWN, type Unknown } from '../core/markers.js';
import { isNil } from '../core/objects.js';
import { idFieldOf } from '../model/identity.js';
import { keyText } from '../values/containers.js';
import { ANY_TYPE } from '../values/field.js';
import { canonicalJson, jsonData } from '../values/json.js';
import { toContent } from '../values/resource.js';
import { isKnown } from '../values/scan.js';
import { encode, isReference } from '../values/untyped.js';

/** The ID in a reference or in found text. Undefined if an object has none. */
export function idText(type: RefType, value: unknown): string | Unknown | undefined {
  const id = isReference(value) ? value.compareWithId() : value;
  if (isNil(id) || isUnknown(id)) return id ?? undefined;
  const target = type.target?.();
  const spelling = target && kindOf(target.prototype) === 'task' ? idFieldOf(target) : undefined;
  return keyText(spelling ?? { type: ANY_TYPE }, id);
}

/**
 * The canonical form that the diff and the fingerprint share: two leaves are equal exactly if
 * their forms are. Undefined for an object without an ID. Throws if the type refuses the value.
 */
function leafForm(type: LeafType, value: unknown): string | Unknown | undefined {
  switch (type.kind) {
    case 'scalar':
      return isKnown(value) ? encode(type.canonical(value)) : UNKNOWN;
    case 'json':
      return isKnown(value) ? `json(${canonicalJson(jsonData(value))})` : UNKNOWN;
    case 'ref': {
      const id = idText(type, value);
      return typeof id === 'string' ? `ref(${JSON.stringify(id)})` : id;
    }
    case 'resource': {
      const content = toContent(value);
      if (!content) throw new Error('must be a string, a buffer or a resource');
      const measure = content.measure();
      return measure ? `sha256(${measure.sha256})` : UNKNOWN;
    }
  }
}

/** As `leafForm`, for a declared value: one that is refused is the user's mistake. */
export function expectedForm(
  type: LeafType,
  value: unknown,
  where: { readonly path: string; readonly masked: boolean },
): string | Unknown | undefined {
  try {
    return leafForm(type, value);
  } catch (error) {
    if (error instanceof TrueupError) throw error;
    const fault = where.masked ? 'is not valid' : messageOf(error);
    throw new TrueupError('INVALID_VALUE', `${where.path} ${fault}.`);
  }
}

/**
 * As `leafForm`, for a found value. Undefined if its type refuses it, so it equals no declared
 * value.
 */
export function actualForm(type: LeafType, value: unknown): string | undefined {
  try {
    const form = leafForm(type, value);
    return typeof form === 'string' ? form : undefined;
  } catch (error) {
    if (error instanceof TrueupError) throw error;
    return undefined;
  }
}
