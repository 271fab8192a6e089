import type { FieldType } from '../../core/field-types.js';
import { isAbsent } from '../../core/markers.js';
import { isNil } from '../../core/objects.js';
import { ANY } from '../../core/paths.js';
import { concrete } from '../../values/untyped.js';
import type { Pair } from '../sets/pairing.js';
import type { DiffNode } from '../diff-node.js';

/** A rule of equality by its name in docs/equality.md, and what it means in a few words. */
export interface Rule {
  readonly rule: string;
  readonly reason: string;
}

/** Why the diff skips a node, if it does. */
export function exemption({ node, ignored }: Pick<Pair, 'node' | 'ignored'>): Rule | undefined {
  const { field, actual, expected, parent, container } = node;
  const member = container?.kind === 'object';
  const topLevel = parent?.parent === undefined;
  if (ignored) return { rule: 'ignore', reason: 'its type ignores this key' };
  if (member && field.output) return { rule: 'output', reason: 'read from the system' };
  if (member && field.setting) return { rule: 'setting', reason: 'steers the task' };
  if (isNil(expected)) {
    if (field.id && topLevel) return { rule: 'id', reason: 'assigned by the system' };
    return { rule: 'dontCare', reason: 'not declared' };
  }
  if (node.dropped?.marked) return { rule: 'checkChanges', reason: 'the task type passed over it' };
  if (node.keepsActual) {
    return field.createOnly
      ? { rule: 'createOnly', reason: 'counts only at creation' }
      : { rule: 'ignore', reason: 'the ignore option names it' };
  }
  if (!member || node.isNew) return undefined;
  if (field.writeOnly !== undefined)
    return {
      rule: 'writeOnly',
      reason: `sent only when ${field.writeOnly === true ? 'it is known to have changed' : `${field.writeOnly} changes`}`,
    };
  if ((field.identity || (field.id && topLevel)) && isNil(actual))
    return { rule: field.id ? 'id' : 'identity', reason: 'the object was found by it' };
  return undefined;
}

const EXACT = new Set(['string', 'number', 'integer', 'boolean', 'enum', 'any', 'partialJson']);

/** By the name of a built-in type. */
const EQUAL = new Map([
  ['quantity', 'as amounts'],
  ['duration', 'as lengths of time'],
  ['cidr', 'as address ranges'],
  ['dnsName', 'as DNS names'],
  ['fileMode', 'as permissions'],
  ['ref', 'by ID'],
  ['resource', 'by content'],
  ['json', 'as JSON'],
  ['list', 'by position'],
  ['set', 'in any order'],
  ['keyed', 'by key'],
  ['map', 'by key'],
  ['object', 'member by member'],
]);

/** The rule by which the two values at a node are compared, and what it takes to be the same. */
export function comparison(node: DiffNode): Rule {
  const { field, actual, expected, parent, key } = node;
  if (isAbsent(expected)) return { rule: 'ABSENT', reason: 'nothing is there' };
  if (field.writeOnly !== undefined && !node.isNew)
    return { rule: 'writeOnly', reason: 'cannot be read back' };
  // An undeclared part, or a member of a set, is compared by the rule of its container.
  if (parent?.parent && (key === ANY || isNil(expected))) return comparison(parent);
  const { name } = concrete(field.type, expected ?? actual);
  const declared = inDocument(node) ?? field.type;
  const how = EXACT.has(name) ? 'identical' : `equal ${EQUAL.get(name) ?? 'in canonical form'}`;
  return {
    rule: declared.kind === 'any' ? name : declared.name,
    reason: node.ignore ? `${how}, but for what ignore names` : how,
  };
}

/** The `t.json` type that a node lies in, if any. The node's own type is then `t.partialJson`. */
function inDocument({ parent }: DiffNode): FieldType | undefined {
  if (!parent) return undefined;
  return parent.field.type.kind === 'json' ? parent.field.type : inDocument(parent);
}
