import { TrueupError } from '../../../core/errors.js';
import type { Changes } from '../../../diff/change-set.js';
import { isUnconfirmed } from '../../../inventory/entry.js';
import { objectKeyOf } from '../../../inventory/stored-tasks.js';
import type { Connection } from '../../../model/connections/connection.js';
import { describeInstallation } from '../../../model/ownership.js';
import { isSeparatePart, textFieldsOf } from '../../observe/claim-entry.js';
import { diff } from '../../observe/diff.js';
import type { Marker } from '../../observe/marker.js';
import type { Existing } from '../../observe/observation.js';
import { haveOtherIds, type RecordedObject } from '../../ownership/other-inventories.js';
import { strongestClaim, systemsOf, type OtherOwner } from '../../run/other-claims.js';
import type { Run } from '../../run/run.js';
import type { TaskContext } from '../../run/task-context.js';
import type { DeleteTarget } from '../delete-target.js';

interface Found extends DeleteTarget {
  readonly marker: Marker;
  readonly address: string | undefined;
  readonly connections: readonly Connection[];
}

function recordedAs(
  { connections }: Pick<Run, 'connections'>,
  { instance, actual, address, connections: used }: Found,
): RecordedObject {
  return { ...objectKeyOf(instance, actual.values), address, ...systemsOf(connections, used) };
}

/** Compares again if another stack has left a secret in the object, so that the changes hide it. */
export async function maskOthersSecrets(
  run: Run,
  observation: Existing,
  changes: Changes,
  ctx: TaskContext,
): Promise<[Existing, Changes]> {
  // An inventory that cannot be read stops deletions, and not every change of every other stack.
  const others = await run.inventory.others().catch(() => undefined);
  const holders = others?.secretsIn(recordedAs(run, observation)) ?? [];
  const entries = holders.filter((entry) => !isSeparatePart(observation, entry));
  if (entries.length === 0) return [observation, changes];
  const { node, address, maybeSecret } = observation;
  const paths = entries.flatMap((entry) =>
    entry.type === node.type && entry.address === address
      ? (entry.secrets ?? [])
      : textFieldsOf(observation),
  );
  const masked = { ...observation, maybeSecret: [...new Set([...maybeSecret, ...paths])] };
  return [masked, await diff(run.redactor, masked, ctx)];
}

/** Asks the object's marker, and then the store's other inventories. */
export async function findOtherOwner(
  run: Pick<Run, 'inventory' | 'connections'>,
  found: Found,
): Promise<OtherOwner | undefined> {
  const { marker } = found;
  if (marker.other)
    return { kind: 'owns', reason: `it belongs to ${describeInstallation(marker.other)}` };
  const object = recordedAs(run, found);
  const claims = (await run.inventory.others()).claimsOn(object);
  return strongestClaim(claims, ({ entry, installation }) => {
    if (haveOtherIds(object, entry)) return false;
    // One who has seen their own marker on it has lost it by adoption, if the marker is now ours.
    if (marker.isProof && entry.marked) return false;
    // A creation of theirs would have left their marker, where that differs from this stack's.
    const differs = marker.isProof || installation.stack !== run.inventory.installation.stack;
    return !(marker.isOwn && differs && isUnconfirmed(entry));
  });
}

/** Says which other stack owns an object that has no marker, if an inventory of the store tells. */
export async function noteUnmarkedOwner(
  run: Pick<Run, 'inventory' | 'connections'>,
  observation: Existing,
  ctx: TaskContext,
): Promise<void> {
  const other = await findOtherOwner(run, observation).catch(() => undefined);
  if (other?.kind !== 'owns') return;
  ctx.notice(
    `${other.reason.replace(/^it/, 'It')}, so this stack never deletes it. To take it over, add { adopt: true }.`,
  );
}

/** For a declared task that deletes or replaces its object. */
export async function refuseIfAnotherOwns(
  run: Pick<Run, 'inventory' | 'connections'>,
  observation: Existing,
): Promise<void> {
  const other = await findOtherOwner(run, observation);
  // Asking for this by name outweighs another stack's mere use, which its next apply repairs.
  if (!other || other.kind === 'declares') return;
  const verb = observation.node.options.absent ? 'deleted' : 'replaced';
  throw new TrueupError(
    other.kind === 'protects' ? 'PROTECTED' : 'NOT_OWNED',
    `It cannot be ${verb}: ${other.reason}.`,
    {
      hint: observation.marker.other
        ? 'Do it through that stack, or first apply it here with { adopt: true } and no other change.'
        : 'Do it through that stack, or run trueup forget there first.',
    },
  );
}
