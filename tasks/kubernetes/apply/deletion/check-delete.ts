import type { Context } from '../../../../src/index.js';
import { CRD } from '../../client/discovery.js';
import { textAt, type Json } from '../../client/plain-data.js';
import { checkDefinition, checkNamespace } from './cascade.js';
import { checkCollected } from './dependents.js';
import { checkDependents } from './needs.js';

/** Refuses a deletion if the cluster would take along an object that the run does not delete. */
export async function checkNothingIsLost(
  ctx: Context,
  kind: string,
  live: Json,
  address: string,
  deleting: ReadonlySet<string>,
): Promise<void> {
  if (kind === 'Namespace') await checkNamespace(ctx, textAt(live, 'metadata', 'name')!, deleting);
  if (kind === CRD) await checkDefinition(ctx, live, deleting);
  await checkDependents(ctx, address, deleting);
  await checkCollected(ctx, live, deleting);
}
