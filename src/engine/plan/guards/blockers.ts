import { addTo } from '../../../core/objects.js';
import type { InventoryEntry } from '../../../inventory/entry.js';
import { storeTask } from '../../../inventory/stored-tasks.js';
import { FIND_BLOCKERS, type Blocker } from '../../../model/ownership.js';
import { rawIdIn, type Existing } from '../../observe/observation.js';
import type { TaskContext } from '../../run/task-context.js';
import type { DeleteTarget } from '../delete-target.js';
import type { DeclaredTask, KnownBlocker, Orphan } from '../orphans/orphan.js';

export const findBlockers = (
  { instance, actual }: DeleteTarget,
  ctx: TaskContext,
): Promise<Blocker[]> =>
  ctx.read(
    () => instance[FIND_BLOCKERS]?.(ctx, actual.values),
    (blockers) => [...(blockers ?? [])],
  );

/** All that a blocker may name an object by. */
type Names = Pick<InventoryEntry, 'type' | 'name' | 'id' | 'address' | 'connection'>;

/** A task's name is unique only on its connection, so that is part of the key. */
export const keysOfObject = ({ type, name, id, address, connection }: Names): string[] => [
  id === undefined ? `name ${connection} ${type} ${name}` : `id ${type} ${id}`,
  ...(address === undefined ? [] : [`address ${address}`]),
  ...(id === undefined ? [] : [`any ${connection} ${id}`]),
];

/** The most exact first. `connection` is that of the object that it blocks. */
export const keysOfBlocker = (
  { type, id, address, within = [] }: Blocker,
  connection: string | undefined,
): string[] => [
  ...(id === undefined ? [] : [`id ${type} ${id}`, `name ${connection} ${type} ${id}`]),
  ...(address === undefined ? [] : [`address ${address}`]),
  ...(id === undefined || (type ?? address) !== undefined ? [] : [`any ${connection} ${id}`]),
  ...within.map((outer) => `address ${outer}`),
];

export function namesOf(observation: Existing): Names {
  const { node, address, actual } = observation;
  const id = rawIdIn(observation, actual) as Names['id'];
  return { type: node.type, name: node.task.name, connection: node.connection, id, address };
}

/** Several objects may share an address while one takes over from another. */
export const mayBe = (blocker: Blocker, id: Names['id']): boolean =>
  blocker.id === undefined || id === undefined || String(id) === String(blocker.id);

/** Whether the blocker is a task's object, and that task's update makes it let go. */
export const isReleasedByUpdate = ({ task, releasedBy }: KnownBlocker): boolean =>
  task?.action === 'update' && (releasedBy?.some((path) => task.changes?.has(path)) ?? true);

/** Whether the blocker will have gone, or let go, by the time of the prune. That asks again. */
export const givesWay = (blocker: KnownBlocker, orphans: ReadonlyMap<number, Orphan>): boolean =>
  blocker.entry
    ? orphans.get(blocker.entry.slot)?.fate === 'delete'
    : isReleasedByUpdate(blocker) ||
      blocker.task?.action === 'replace' ||
      blocker.task?.action === 'delete';

type Known = Pick<KnownBlocker, 'task' | 'entry'> & Pick<Names, 'id'>;

/** Tells which of a run's objects a blocker is. */
export class BlockerIndex {
  readonly #index = new Map<string, Known[]>();

  constructor(tasks: readonly DeclaredTask[], orphans: Iterable<Orphan>) {
    const destroyed = new Set<object>();
    for (const { entry, target, declaredAs } of orphans) {
      if (declaredAs) destroyed.add(declaredAs);
      if (!target) continue;
      const { id } = storeTask(target.instance, target.actual.values);
      for (const key of keysOfObject({ ...entry, id })) addTo(this.#index, key, { entry, id });
    }
    for (const task of tasks) {
      const { observation } = task;
      if (!observation.actual || destroyed.has(observation)) continue;
      const names = namesOf(observation as Existing);
      for (const key of keysOfObject(names)) addTo(this.#index, key, { task, id: names.id });
    }
  }

  /** `connection` is that of the object that they block. */
  identify(blockers: readonly Blocker[], connection: string | undefined): KnownBlocker[] {
    return blockers.flatMap((blocker) => {
      const { label, releasedBy } = blocker;
      const key = keysOfBlocker(blocker, connection).find((one) => this.#index.has(one));
      const matches = this.#index.get(key ?? '')?.filter(({ id }) => mayBe(blocker, id)) ?? [];
      if (matches.length === 0 && blocker.goesAlong) return [];
      return matches.length > 0 ? matches.map((one) => ({ ...one, label, releasedBy })) : { label };
    });
  }
}
