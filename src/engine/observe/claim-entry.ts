import { isNil } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { mayWrite } from '../../model/task-options.js';
import { needsMarker } from '../ownership/entry-matcher.js';
import type { TaskContext } from '../run/task-context.js';
import type { FindServices } from './find.js';
import { rawIdIn, type Observation, type Ownership, type Unresolved } from './observation.js';

/** An observation that is yet to be matched with the inventory. */
type Unmatched = Omit<Observation, keyof Ownership> | Omit<Unresolved, keyof Ownership>;

const NONE: readonly string[] = [];

/** For a task that claims no entry and has no object. */
export const NO_OWNERSHIP: Ownership = {
  entry: undefined,
  owned: undefined,
  isProtected: false,
  protectedPart: undefined,
  wasSecret: NONE,
  maybeSecret: NONE,
};

/** Claims the inventory entry of a task's object, and works out whether the stack owns the object. */
export function claimEntry(services: FindServices, read: Unmatched, ctx: TaskContext): Ownership {
  const { key, node, instance, actual, address } = read;
  const entry = chooseEntry(services, read);
  services.inventory.claim(key, entry?.slot);
  const others = services.matcher.overlapping(read);
  const protectedOthers = others.filter(({ protect }) => protect);

  const marked = actual && instance?.isMarked?.(ctx, actual.values);
  // After a rename the marker is still that of the former task, so a missing one proves nothing.
  const disproved = marked === false && entry?.task === key && needsMarker(entry);
  const recorded = disproved ? undefined : entry?.owned;
  return {
    entry,
    owned: recorded ?? (marked ? 'created' : actual && node.options.adopt ? 'adopted' : undefined),
    isProtected:
      node.options.protect ??
      entry?.protect ??
      protectedOthers.some((other) => other.address === address),
    protectedPart: protectedOthers.find((other) => other.address?.startsWith(`${address}#`))?.task,
    wasSecret: entry?.secrets ?? NONE,
    maybeSecret: actual && others.some(({ secrets }) => secrets) ? textFieldsOf(read) : NONE,
  };
}

/** The fields that could show a secret. */
const textFieldsOf = ({ schema }: Unmatched): string[] =>
  schema.table.fields
    .filter(({ type, id }) => !id && !['fileMode', 'boolean'].includes(type.name))
    .map(({ name }) => joinPath('', name));

function chooseEntry({ matcher }: FindServices, read: Unmatched): InventoryEntry | undefined {
  const { key, node, lifecycle, actual, unread, givenId } = read;
  const isUsable = (entry: InventoryEntry): boolean => entry.type === node.type && !entry.replaced;
  if (unread === 'unknown') return undefined;
  if (unread) return matcher.byKey(read).find(isUsable);

  const named = matcher.byName(read).filter(isUsable);
  const id = actual && (rawIdIn(read, actual) ?? givenId);
  let entry: InventoryEntry | undefined;
  if (isNil(id)) entry = named.find(({ creating }) => creating !== undefined) ?? named[0];
  else {
    // An entry without an ID announces a creation. A declared ID names some other object.
    const announced = givenId === undefined ? named.find((one) => one.id === undefined) : undefined;
    entry = matcher.byId(read, id) ?? announced;
  }
  // A task that only reads must not take the entry from one that writes the same object.
  return mayWrite(lifecycle) || entry?.task === key ? entry : undefined;
}
