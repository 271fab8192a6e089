// A creation whose outcome nobody saw gives ownership only by a marker, or by an object that is as
// it was declared. This is the second of those.
import { toPlain } from '../../diff/display/plain.js';
import { digestValues, matchesDigests } from '../../diff/value-digests.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import type { Schema } from '../../model/task-type.js';
import type { Resolved } from '../../values/resolve.js';
import type { Redactor } from '../run/redactor.js';
import type { TaskContext } from '../run/task-context.js';
import { diff } from './diff.js';
import { hasMarkers } from './marker.js';
import type { Existing, Observation } from './observation.js';
import { loadContent, loadDeclared } from './resolve-task.js';

/** What to store with the announcement of a creation. Nothing, if it has a secret or a `once` value. */
export function expectationsOf(
  redactor: Redactor,
  { instance, schema, expected, taken }: Observation,
): InventoryEntry['expects'] {
  const { values, secrets, contents } = expected;
  if (hasMarkers(instance) || secrets.length > 0 || taken?.length) return undefined;
  if (contents.some(([, { secret }]) => secret) || redactor.occursIn(toPlain(values)))
    return undefined;
  return digestValues(schema.table, values);
}

/** Whether an object is as it was declared when its creation was announced. */
export async function meetsExpectations(
  { expects }: InventoryEntry,
  { table }: Schema,
  actual: Resolved,
  ctx: TaskContext,
): Promise<boolean> {
  if (expects === undefined) return false;
  for (const [field, content] of actual.contents)
    if (Object.hasOwn(expects as object, field)) await loadContent(content, ctx);
  return matchesDigests(table, actual.values, expects);
}

/** The same, or else whether it is as its task declares it now. */
export async function isAsDeclared(
  redactor: Redactor,
  observation: Existing,
  ctx: TaskContext,
): Promise<boolean> {
  const { entry, schema, actual, expected, node } = observation;
  if (entry && (await meetsExpectations(entry, schema, actual, ctx))) return true;
  if (node.options.absent) return false;
  try {
    await loadDeclared(redactor, expected, ctx);
    return !(await diff(redactor, observation, ctx)).changed;
  } catch {
    // Whoever needs the comparison makes it again, and reports why it fails.
    return false;
  }
}
