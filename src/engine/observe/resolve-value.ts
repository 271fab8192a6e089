import { makeTable } from '../../core/field-table.js';
import type { FieldTable } from '../../core/field-types.js';
import { ANY_TYPE } from '../../values/field.js';
import { resolveExpected, type Resolved, type TaskResolver } from '../../values/resolve.js';

/** Resolves a value that belongs to no task, as the one field `name` of a table of its own. */
export function resolveValue(
  name: string,
  value: unknown,
  resolver: TaskResolver,
): { readonly table: FieldTable; readonly resolved: Resolved } {
  const table = makeTable(name, new Map([[name, { type: ANY_TYPE }]]));
  return { table, resolved: resolveExpected(table, { [name]: value }, resolver) };
}
