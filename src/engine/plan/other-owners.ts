import { TrueupError } from '../../core/errors.js';
import { isUnconfirmed } from '../../inventory/entry.js';
import { storeTask } from '../../inventory/stored-tasks.js';
import { identityOf } from '../../model/identity.js';
import { describeInstallation } from '../../model/ownership.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import type { Marker } from '../observe/marker.js';
import type { Existing } from '../observe/observation.js';
import type { Run } from '../run/run.js';
import type { Connection } from '../../model/connection.js';
import type { DeleteTarget } from './delete-target.js';

/** Why another installation keeps an object from being deleted. */
export interface OtherOwner {
  /** It owns the object, protects it, owns a part of it, or only declares it. */
  readonly kind: 'owns' | 'protects' | 'shares' | 'declares';
  /** A clause for people. */
  readonly reason: string;
}

interface Found extends DeleteTarget {
  readonly marker: Marker;
  readonly address: string | undefined;
  readonly connections: readonly Connection[];
}

/** Asks the object's marker, and then the store's other inventories. */
export async function findOtherOwner(
  { inventory, connections }: Pick<Run, 'inventory' | 'connections'>,
  { instance, actual, marker, address, connections: used }: Found,
): Promise<OtherOwner | undefined> {
  if (marker.other)
    return { kind: 'owns', reason: `it belongs to ${describeInstallation(marker.other)}` };
  const { type, name, id } = storeTask(instance, actual.values);
  const hasIdentity = schemaOf(classOf(instance)).identity.length > 0;
  const canonical = hasIdentity ? identityOf(instance) : undefined;
  const targets = used
    .map((one) => connections.keyOf(one))
    .map((key) => [key, connections.targetOf(key)] as const);
  const claims = (await inventory.others())
    .claimsOn({ type, name, id, canonical, address, targets })
    // A creation of theirs would have left their marker.
    .filter(({ entry, isPart }) => isPart || !(marker.isOwn && isUnconfirmed(entry)));
  const first = (
    kind: OtherOwner['kind'],
    words: string,
    test: (claim: (typeof claims)[number]) => unknown,
  ): OtherOwner | undefined => {
    const claim = claims.find(test);
    return claim && { kind, reason: `${words} ${describeInstallation(claim.installation)}` };
  };
  return (
    // One who has seen their own marker on it has lost it by adoption, if the marker is now ours.
    first('owns', 'it belongs to', ({ entry, isPart }) => {
      return !isPart && entry.owned && !(marker.isProof && entry.marked);
    }) ??
    first('protects', 'it is protected by', ({ entry }) => entry.protect) ??
    first('shares', 'a part of it belongs to', ({ entry, isPart }) => isPart && entry.owned) ??
    // An entry without an owner that is not settled may be for a creation that never happened.
    first('declares', 'it is also declared by', ({ entry }) => !entry.owned && !entry.unsettled)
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
