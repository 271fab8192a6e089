import type { Installation } from '../../../src/index.js';
import type { Declared } from '../story/source.js';
import { keyOf, KINDS } from '../world/kinds.js';
import { addressOf, type Item, type World } from '../world/world.js';
import { handleOf } from './run.js';

/**
 * What the contract lets one installation's inventory hold. A crash or a failure leaves the engine
 * room, so there are two bounds: the sets of IDs are what is certain, and the sets of handles are
 * what is possible.
 */
export class Standing {
  readonly owned = new Set<string>();
  readonly protected = new Set<string>();
  readonly forgotten = new Set<string>();
  /** Objects that it declares and has recorded, without owning them. */
  readonly borrowed = new Set<string>();
  /** Objects whose link this installation set and recorded, so that it knows of it unread. */
  readonly linked = new Set<string>();

  readonly perhapsOwned = new Set<string>();
  /** Names under which it made an object with a marker. That of a later object disproves it only to itself. */
  readonly perhapsClaimed = new Set<string>();
  readonly perhapsProtected = new Set<string>();
  /** The addresses of what an object was found, or a protected task was declared, to lie in. */
  readonly perhapsContainers = new Set<string | undefined>();
  readonly perhapsForgotten = new Set<string>();
  /** The keys under which each object may be recorded. */
  readonly keys = new Map<string, Set<string>>();
  /** Creations that may have been announced, and were never confirmed. */
  unconfirmed: Declared[] = [];

  constructor(
    readonly installation: Installation,
    private readonly world: World,
  ) {}

  /** Whether the object's marker names this installation, as far as its type can tell. */
  marks({ kind, marker }: Item): boolean {
    const { stack, place } = this.installation;
    return marker?.stack === stack && (KINDS[kind].marker === 'stack' || marker.place === place);
  }

  /** Whether the object's marker names another installation, in a form that the engine can read. */
  isMarkedByOther(item: Item): boolean {
    return KINDS[item.kind].marker === 'installation' && !!item.marker && !this.marks(item);
  }

  mayOwn(item: Item): boolean {
    if (this.forgotten.has(item.id) || this.isMarkedByOther(item)) return false;
    return this.marks(item) || this.perhapsOwned.has(handleOf(item));
  }

  /** Whether the other installation could find, in this one's inventory, a reason to keep the object. */
  mayClaim(item: Item): boolean {
    if (this.perhapsClaimed.has(handleOf(item)) || this.perhapsContainers.has(addressOf(item)))
      return true;
    if (this.mayProtect(item) || this.unconfirmed.some((task) => task.address === addressOf(item)))
      return true;
    return (
      this.perhapsOwned.has(handleOf(item)) || (this.marks(item) && this.keysOf(item).size > 0)
    );
  }

  mayProtect(item: Item): boolean {
    const names = [addressOf(item), item.marker?.task ?? '', ...this.keysOf(item)];
    return names.some((name) => this.perhapsProtected.has(name));
  }

  keysOf(item: Item): ReadonlySet<string> {
    return this.keys.get(handleOf(item)) ?? new Set();
  }

  addKey(handle: string, key: string): void {
    this.keys.set(handle, new Set(this.keys.get(handle)).add(key));
  }

  /** Whether the task may stand for this object. */
  names(task: Declared, item: Item): boolean {
    if (task.kind !== item.kind) return false;
    if (task.address) return task.address === addressOf(item);
    const keys = this.keysOf(item);
    const renamed = task.renamedFrom !== undefined && keys.has(keyOf(task.renamedFrom));
    return renamed || keys.has(task.key) || (this.marks(item) && item.marker?.task === task.key);
  }

  /** The object that the task stands for, if there is one and no doubt which. */
  objectOf(task: Declared): Item | undefined {
    if (task.address) return this.world.at(task.address);
    const [item, twin] = this.world.items.filter((one) => this.names(task, one));
    const its = [task.key, task.renamedFrom && keyOf(task.renamedFrom)];
    return item && !twin && [...this.keysOf(item)].every((key) => its.includes(key))
      ? item
      : undefined;
  }
}
