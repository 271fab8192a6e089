import type { Field } from '../core/field-types.js';
import { getKey, isPlainObject, setKey, type Data } from '../core/objects.js';
import { canonicalJson, jsonData } from '../values/json.js';
import { t } from '../values/types.js';
import type { DiffNode } from './diff-node.js';

/** In a `t.json` document every key counts, null is a value, and empty is not missing. */
const PART: Field = { type: t.partialJson };

/** The children of two arrays or of two objects. Undefined for any other two values. */
function children(node: DiffNode, actual: unknown, expected: unknown): DiffNode[] | undefined {
  const arrays = Array.isArray(actual) && Array.isArray(expected);
  if (!arrays && !(isPlainObject(actual) && isPlainObject(expected))) return undefined;
  const [found, declared] = [actual as Data, expected as Data];
  const container = { kind: arrays ? 'list' : 'object' } as const;
  return [...new Set([...Object.keys(declared), ...Object.keys(found)])].map((key) =>
    node.child(container, key, PART, getKey(found, key), getKey(declared, key)),
  );
}

function parsed(value: unknown): unknown {
  try {
    return jsonData(value);
  } catch {
    return undefined;
  }
}

/** The children of a document, or of a part of one. */
export function jsonChildren(node: DiffNode): DiffNode[] {
  const { field, actual, expected } = node;
  const isRoot = field.type.kind === 'json';
  return (
    children(node, isRoot ? parsed(actual) : actual, isRoot ? parsed(expected) : expected) ?? []
  );
}

function sameJson(actual: unknown, expected: unknown): boolean {
  try {
    return actual === expected || canonicalJson(actual) === canonicalJson(expected);
  } catch {
    return false;
  }
}

/** The nodes at which two documents differ. */
export function jsonDifferences(root: DiffNode): DiffNode[] {
  const walk = (node: DiffNode, actual: unknown, expected: unknown): DiffNode[] => {
    if (node.keepsActual) return [];
    const parts = children(node, actual, expected);
    if (parts) return parts.flatMap((part) => walk(part, part.actual, part.expected));
    return sameJson(actual, expected) ? [] : [node];
  };
  return walk(root, parsed(root.actual), parsed(root.expected));
}

/** The expected document, as text if it was text, with what is ignored kept as it was found. */
export function overlayJson(root: DiffNode): unknown {
  if (!root.ignore && !root.dropped) return root.expected;
  const walk = (node: DiffNode, actual: unknown, expected: unknown): unknown => {
    if (node.keepsActual) return actual;
    const parts = children(node, actual, expected);
    if (!parts) return expected;
    const result = Array.isArray(expected) ? [] : {};
    for (const part of parts) {
      const value = walk(part, part.actual, part.expected);
      if (value !== undefined) setKey(result, String(part.key), value);
    }
    return result;
  };
  const data = walk(root, parsed(root.actual), parsed(root.expected));
  return typeof root.expected === 'string' ? canonicalJson(data) : data;
}
