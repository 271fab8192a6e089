import type { FieldType, LeafType } from '../../core/field-types.js';
import { isNil, isObject } from '../../core/objects.js';
import { isContent } from '../../values/resource.js';
import { t } from '../../values/types.js';
import { concrete } from '../../values/untyped.js';
import type { Changes, ChangeRecord } from '../change-set.js';
import { isSame } from '../compare.js';
import { actualForm } from '../leaves.js';
import { DiffNode } from '../diff-node.js';
import { toPlain } from '../display/plain.js';

/** Types to suggest, in order, if they would make the two values equal. */
const RESPELLINGS: readonly (readonly [FieldType, string])[] = [
  [t.quantity, 'the same quantity in another unit'],
  [t.duration, 'the same duration in another unit'],
  [t.cidr, 'the same address, spelt differently'],
  [t.json, 'the same JSON but for white space or key order'],
];

/**
 * The likely cure for each difference that remains after a write. `before` is the diff that led to
 * it.
 */
export function diagnose(after: Changes, before: Changes): string[] {
  const earlier = new Map(before.records.map((record) => [record.path, record]));
  const cures = after.records
    .slice(0, 100)
    .map((record) => cureFor(record, earlier.get(record.path), before));
  return [...new Set(cures)];
}

function cureFor(record: ChangeRecord, earlier: ChangeRecord | undefined, before: Changes): string {
  const { path } = record.shown;
  const node = record.difference?.node;
  if (!node) return `checkChanges still reports ${path} after the write.`;
  const list = reorderedList(node);
  if (list) {
    const where = (list.secretRoot ?? list).path;
    return `${where} has the same items in another order. If order means nothing, declare it with t.set.`;
  }
  const respelt = record.removal ? undefined : respelling(node);
  if (respelt) return `${path} is ${respelt}.`;
  const missing = outermostMissing(node);
  if (missing) {
    return `find did not return ${(missing.secretRoot ?? missing).path}. If it cannot be read back, mark it setting or writeOnly; otherwise have apply set it and find return it.`;
  }
  const text = (value: unknown): string => JSON.stringify(toPlain(value));
  const unchanged =
    earlier?.difference && text(earlier.difference.node.actual) === text(node.actual);
  if (unchanged && before.actual) {
    return `apply did not move ${path}. Have it ${record.removal ? 'remove what changes.removed lists' : 'update this field'}, or mark the field immutable or createOnly.`;
  }
  return `The system stored another value for ${path}. Declare that value, give the field a type that makes the two equal, or add the path to ignore.`;
}

function reorderedList(leaf: DiffNode): DiffNode | undefined {
  for (let node: DiffNode | undefined = leaf; node; node = node.parent) {
    const type = concrete(node.field.type, node.expected);
    if (type.kind !== 'list' || !Array.isArray(node.actual) || !Array.isArray(node.expected))
      continue;
    if (isSame(new DiffNode({ type: { ...type, kind: 'set' } }, node.actual, node.expected, {})))
      return node;
  }
  return undefined;
}

/**
 * The outermost missing member of an object. A missing item or map key is apply's fault, not
 * find's.
 */
function outermostMissing(leaf: DiffNode): DiffNode | undefined {
  let missing: DiffNode | undefined;
  for (let node = leaf; node.parent && isNil(node.actual); node = node.parent) missing = node;
  return missing?.container?.kind === 'object' ? missing : undefined;
}

function respelling(node: DiffNode): string | undefined {
  const [actual, expected] = [node.actual, node.expected].map((value) =>
    isContent(value) ? toPlain(value) : value,
  );
  if (isNil(actual) || isNil(expected)) return undefined;
  const equalAs = (type: FieldType): boolean => {
    const form = actualForm(type as LeafType, actual);
    return form !== undefined && form === actualForm(type as LeafType, expected);
  };
  if (isObject(actual) || isObject(expected)) {
    return equalAs(t.json)
      ? 'the same JSON, as text on one side. Declare it with t.json'
      : undefined;
  }
  const [found = '', declared = ''] = [actual, expected].map(String);
  if (found === declared) {
    const type = typeof expected;
    return `equal but for its type: find returned a ${typeof actual}, and a ${type} is declared. Have find convert it, or declare it with t.custom`;
  }
  if (/^0/.test(found) !== /^0/.test(declared) && equalAs(t.fileMode)) {
    return 'the same file mode, spelt differently. Declare it with t.fileMode';
  }
  const match = RESPELLINGS.find(([type]) => equalAs(type));
  if (match) return `${match[1]}. Declare it with t.${match[0].name}`;
  if (found.includes('.') && equalAs(t.dnsName)) {
    return 'equal but for case or a final dot. Declare it with t.dnsName, or with a t.custom that folds case';
  }
  if (found.toLowerCase() === declared.toLowerCase()) {
    return 'equal but for case. Declare it with a t.custom that folds case';
  }
  if (found.replace(/\s+/g, '') === declared.replace(/\s+/g, '')) {
    return 'equal but for white space. Declare it with a t.custom that trims it';
  }
  return undefined;
}
