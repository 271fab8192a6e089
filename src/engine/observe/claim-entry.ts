import { isNil } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { IS_SAME_OBJECT } from '../../model/ownership.js';
import { mayWrite } from '../../model/task-options.js';
import { identityOfTask, needsMarker } from '../ownership/entry-matcher.js';
import type { TaskContext } from '../run/task-context.js';
import type { FindServices } from './find.js';
import { isMarkedFor, markerOn, NO_MARKER, type Marker } from './marker.js';
import { rawIdIn, type Observation, type Ownership, type Unresolved } from './observation.js';
import { resolveUnread } from './resolve-task.js';

/** An observation that is yet to be matched with the inventory. */
type Unmatched = Omit<Observation, keyof Ownership> | Omit<Unresolved, keyof Ownership>;

const NONE: readonly string[] = [];

/** For a task that claims no entry and has no object. */
export const NO_OWNERSHIP: Ownership = {
  entry: undefined,
  owned: undefined,
  marker: NO_MARKER,
  adopts: false,
  forgotten: false,
  supersedes: undefined,
  isProtected: false,
  protectedPart: undefined,
  wasSecret: NONE,
  maybeSecret: NONE,
};

/**
 * Claims the inventory entry of a task's object, and works out whether the stack owns the object.
 * `former` is an entry that is known to be for it, under another address.
 */
export function claimEntry(
  services: FindServices,
  read: Unmatched,
  ctx: TaskContext,
  former?: InventoryEntry,
): Ownership {
  const { key, node, instance, actual, address } = read;
  const entry = chooseEntry(services, read) ?? former;
  services.inventory.claim(key, entry?.slot);
  const others = services.matcher.overlapping(read);
  const protectedOthers = others.filter(({ protect }) => protect);

  const marker = actual && instance ? markerOn(instance, actual, ctx) : NO_MARKER;
  // A new object under the name of one that was let go is the stack's own.
  const forgotten = entry?.released === 'forgotten' && (actual ?? read.unread) !== undefined;
  const isForeign = forgotten || marker.other !== undefined || node.implied?.shared;
  const held = isForeign ? undefined : ownershipBy(entry, marker, read, ctx);
  const adopts = !held && mayAdopt(read);
  return {
    entry,
    owned: adopts ? 'adopted' : held,
    marker,
    adopts,
    forgotten: forgotten && !adopts,
    supersedes: undefined,
    isProtected:
      node.options.protect ??
      entry?.protect ??
      (protectedOthers.some((other) => other.address === address) ||
        isProtectedElsewhere(services, read)),
    protectedPart: protectedOthers.find((other) => other.address?.startsWith(`${address}#`))?.task,
    wasSecret: entry?.secrets ?? NONE,
    maybeSecret: !actual
      ? NONE
      : others.some((other) => other.secrets && !isSeparatePart(read, other))
        ? textFieldsOf(read)
        : services.matcher.secretsOfOthers(read, rawIdIn(read, actual) as InventoryEntry['id']),
  };
}

export const mayAdopt = ({ actual, node, lifecycle }: Unmatched): boolean =>
  actual !== undefined && node.options.adopt === true && mayWrite(lifecycle);

/** Whether an entry that the task has not claimed protects the very object that it would destroy. */
function isProtectedElsewhere({ matcher }: FindServices, read: Unmatched): boolean {
  const { node, actual } = read;
  if (!actual || !(node.options.absent || node.options.replace)) return false;
  const id = rawIdIn(read, actual);
  return matcher.byName(read).some((one) => one.protect && !one.replaced && (one.id ?? id) === id);
}

function ownershipBy(
  entry: InventoryEntry | undefined,
  { isOwn }: Marker,
  { key, instance, actual }: Unmatched,
  ctx: TaskContext,
): Ownership['owned'] {
  // After a rename the marker may still be that of the former task.
  const hasFormerMarker = ({ task }: InventoryEntry): boolean =>
    task !== key && !!instance && !!actual && isMarkedFor(task, instance, actual, ctx);
  const disproved = isOwn === false && entry && needsMarker(entry) && !hasFormerMarker(entry);
  return (disproved ? undefined : entry?.owned) ?? (isOwn ? 'created' : undefined);
}

/**
 * For an entry within the same whole as the task's object: whether the two share nothing, as two users
 * of one file do. A type whose addresses may cover the same thing says so by having `IS_SAME_OBJECT`.
 */
export function isSeparatePart(
  { node, address }: Pick<Unmatched, 'node' | 'address'>,
  entry: InventoryEntry,
): boolean {
  if (entry.type !== node.type || IS_SAME_OBJECT in node.task) return false;
  const [own, theirs] = [address, entry.address].map((one) => /#[^#/]*$/.exec(one ?? '')?.[0]);
  return own !== undefined && theirs !== undefined && own !== theirs;
}

/** The fields that could show a secret. */
export const textFieldsOf = ({ schema }: Pick<Unmatched, 'schema'>): string[] =>
  schema.table.fields
    .filter(({ type, id }) => !id && !['fileMode', 'boolean'].includes(type.name))
    .map(({ name }) => joinPath('', name));

function chooseEntry(services: FindServices, read: Unmatched): InventoryEntry | undefined {
  const { matcher } = services;
  const { key, node, lifecycle, actual, unread, givenId } = read;
  const isUsable = (entry: InventoryEntry): boolean => entry.type === node.type && !entry.replaced;
  if (unread === 'unknown') return undefined;
  if (unread) return matcher.byKey(read).find(isUsable);

  const named = matcher.byName(read).filter(isUsable);
  const id = actual && (rawIdIn(read, actual) ?? givenId);
  let entry: InventoryEntry | undefined;
  if (isNil(id)) {
    // An object that was let go may still be there under its ID.
    const free = named.filter((one) => actual || !one.released || one.id === undefined);
    entry =
      free.find(({ creating }) => creating !== undefined) ??
      free.find(({ task }) => task === key) ??
      free[0];
  } else {
    // An entry without an ID announces a creation. A declared ID names some other object.
    const announced = givenId === undefined ? named.find((one) => one.id === undefined) : undefined;
    entry = matcher.byId(read, id) ?? announced;
  }
  if (!entry || entry.task === key) return entry;
  // A task that only reads must not take the entry from one that writes the same object.
  return mayWrite(lifecycle) && !isHeldByReader(services, entry, read) ? entry : undefined;
}

/** Whether the entry's own task still names the object, and only reads it. It may be read later. */
function isHeldByReader(services: FindServices, entry: InventoryEntry, read: Unmatched): boolean {
  const other = services.graph.byKey.get(entry.task);
  if (!other || mayWrite(other.options.lifecycle ?? 'Sync')) return false;
  const name = identityOfTask(resolveUnread(services, other));
  return other.connection === read.node.connection && name === identityOfTask(read.instance);
}
