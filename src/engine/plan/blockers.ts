import { addTo } from '../../core/objects.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import { storeTask } from '../../inventory/stored-tasks.js';
import { FIND_BLOCKERS, type Blocker } from '../../model/ownership.js';
import { rawIdIn } from '../observe/observation.js';
import type { TaskContext } from '../run/task-context.js';
import type { DeleteTarget } from './delete-target.js';
import type { DeclaredTask, KnownBlocker, Orphan } from './orphans/orphan.js';

export const findBlockers = (
  { instance, actual }: DeleteTarget,
  ctx: TaskContext,
): Promise<Blocker[]> =>
  ctx.read(
    () => instance[FIND_BLOCKERS]?.(ctx, actual.values),
    (blockers) => [...(blockers ?? [])],
  );

type Known = Omit<KnownBlocker, 'label'> & { readonly id: InventoryEntry['id'] };

/** Tells which of a run's objects a blocker is. */
export class BlockerIndex {
  readonly #index = new Map<string, Known[]>();

  constructor(tasks: readonly DeclaredTask[], orphans: Iterable<Orphan>) {
    const destroyed = new Set<object>();
    for (const { entry, target, declaredAs } of orphans) {
      if (declaredAs) destroyed.add(declaredAs);
      if (!target) continue;
      const { id } = storeTask(target.instance, target.actual.values);
      this.#add(entry.type, entry.address, { entry, id });
    }
    for (const task of tasks) {
      const { observation } = task;
      const { node, address, actual } = observation;
      if (actual && !destroyed.has(observation))
        this.#add(node.type, address, { task, id: rawIdIn(observation, actual) as Known['id'] });
    }
  }

  /** Several objects may share an address while one takes over from another. */
  identify({ label, address, type, id }: Blocker): KnownBlocker[] {
    const hasId = (one: Known): boolean =>
      id === undefined || one.id === undefined || String(one.id) === String(id);
    const known = this.#index.get(`id ${type} ${id}`) ?? this.#index.get(`address ${address}`);
    const matches = known?.filter(hasId) ?? [];
    return matches.length > 0 ? matches.map((one) => ({ ...one, label })) : [{ label }];
  }

  #add(type: string, address: string | undefined, known: Known): void {
    if (known.id !== undefined) addTo(this.#index, `id ${type} ${known.id}`, known);
    if (address !== undefined) addTo(this.#index, `address ${address}`, known);
  }
}
