import { makeTable } from '../../core/field-table.js';
import type { FieldTable } from '../../core/field-types.js';
import { ANY_TYPE } from '../../values/field.js';
import { resolveExpected, type Resolved, type TaskResolver } from '../../values/resolve.js';
import { loadText } from '../../values/computed/text.js';

/** A value that belongs to no task, as the one field of a table of its own. */
export interface ResolvedValue {
  readonly table: FieldTable;
  readonly resolved: Resolved;
}

/** Resolves a value as the field `name`. A `textOf` that would have to wait is unknown. */
export function resolveValue(name: string, value: unknown, resolver: TaskResolver): ResolvedValue {
  const table = makeTable(name, new Map([[name, { type: ANY_TYPE }]]));
  return { table, resolved: resolveExpected(table, { [name]: value }, resolver) };
}

/**
 * As `resolveValue`, with each `textOf` read and each resource loaded. The caller has the redactor
 * learn the secrets.
 */
export async function loadValue(
  name: string,
  value: unknown,
  resolver: TaskResolver,
  signal: AbortSignal,
): Promise<ResolvedValue> {
  let last = resolveValue(name, value, resolver);
  while (last.resolved.unreadText) {
    const { unreadText, textSources } = last.resolved;
    await loadText(unreadText, signal);
    last = resolveValue(name, value, { ...resolver, textSources });
  }
  for (const [, content] of last.resolved.contents) await content.load?.(signal);
  return last;
}
