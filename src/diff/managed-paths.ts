import { kindOf } from '../core/brands.js';
import type { Field, FieldTable } from '../core/field-types.js';
import { isNil, isObject } from '../core/objects.js';
import { joinPath } from '../core/paths.js';
import { fits, isContainer } from '../values/containers.js';
import type { Resolved } from '../values/resolve.js';
import { concrete } from '../values/untyped.js';
import { sidesOf } from './build-changes.js';
import { rootNode } from './change-set.js';
import { isSame } from './compare.js';
import { pairUp } from './sets/pairing.js';
import type { DiffNode } from './diff-node.js';

/**
 * What a task sets, as paths: its fields, the members of its objects, and its keys in merged
 * maps and lists. Keys that may be secret are left out, since this is stored.
 */
export function managedPaths(
  table: FieldTable,
  resolved: Resolved,
  ignore: readonly string[] | undefined,
): string[] {
  const paths: string[] = [];
  if (!ignore && !Object.values(resolved.values).some(mayHaveParts)) {
    for (const field of table.fields)
      if (isManaged(field) && !isNil(resolved.values[field.name]))
        paths.push(joinPath('', field.name));
  } else collect(rootNode(sidesOf(table, undefined, resolved, { ignore })), true, paths);
  return paths.sort();
}

const mayHaveParts = (value: unknown): boolean => isObject(value) && !kindOf(value);

/** Whether the stack keeps this field at its declared value once the object exists. */
const isManaged = ({ setting, createOnly, id, identity }: Field): boolean =>
  !setting && !createOnly && !id && !identity;

function collect(node: DiffNode, inObjects: boolean, paths: string[]): void {
  const { field, expected } = node;
  if (node.secretRoot || !mayHaveParts(expected)) return;
  const type = concrete(field.type, expected);
  if (!isContainer(type) || type.kind === 'set' || !fits(type, expected)) return;
  if (type.kind === 'map' && type.open) return;
  const direct = inObjects && type.kind === 'object';
  const listed = direct || ('merge' in type && type.merge);
  for (const { node: child, ignored } of pairUp(type, node, undefined, expected, isSame) ?? []) {
    if (isNil(child.expected) || ignored || child.ignore?.marked || !isManaged(child.field))
      continue;
    if (!direct && kindOf(child.expected) === 'absent') continue;
    if (listed) paths.push(child.path);
    collect(child, direct, paths);
  }
}
