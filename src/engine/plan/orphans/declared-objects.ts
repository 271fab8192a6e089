import { addTo } from '../../../core/objects.js';
import { formerKey } from '../../../graph/graph.js';
import type { InventoryEntry } from '../../../inventory/entry.js';
import { assignedId } from '../../../model/identity.js';
import { classOf } from '../../../model/task-type.js';
import { isSkipped, objectIdOf, type AnyObservation } from '../../observe/observation.js';
import {
  identityOfEntry,
  identityOfTask,
  type EntryMatcher,
} from '../../ownership/entry-matcher.js';
import type { DeleteTarget } from '../delete-target.js';

/** The objects that declared tasks name, under whatever key, type or connection. */
export class DeclaredObjects {
  readonly #index = new Map<string, AnyObservation[]>();

  constructor(
    private readonly matcher: EntryMatcher,
    observations: readonly AnyObservation[],
  ) {
    for (const observation of observations) {
      const { instance, address } = observation;
      const id = objectIdOf(observation);
      addTo(this.#index, `name ${identityOfTask(instance)}`, observation);
      const former = isSkipped(observation) ? formerKey(observation.node) : undefined;
      if (former !== undefined) addTo(this.#index, `renamed ${former}`, observation);
      if (id !== undefined) addTo(this.#index, `id ${id}`, observation);
      if (address !== undefined) addTo(this.#index, `address ${address}`, observation);
    }
  }

  /** A declared task that names this recorded object, or cannot be shown to name another. */
  taskNaming(
    entry: InventoryEntry,
    { instance, actual }: DeleteTarget,
  ): AnyObservation | undefined {
    const under = (key: string): AnyObservation[] => this.#index.get(key) ?? [];
    const isSameKind = (other: AnyObservation): boolean => {
      if (other.address !== undefined && entry.address !== undefined)
        return other.address === entry.address;
      const { task, type } = other.node;
      const related = instance instanceof classOf(task) || task instanceof classOf(instance);
      return (related || type === entry.type) && this.matcher.sameSystem(entry, other);
    };
    const sameName = [
      ...under(`address ${entry.address}`),
      ...under(`name ${identityOfEntry(entry)}`),
      ...(entry.id === undefined ? [] : under(`renamed ${entry.task}`)),
    ].filter(isSameKind);
    const Class = classOf(instance);
    const id = assignedId(Class, actual.values) ?? assignedId(Class, instance);
    if (id === undefined) return sameName[0];
    // Objects of one name can be told apart by ID, but only if the declared task has seen its own.
    const hasNoId = (other: AnyObservation): boolean =>
      other.unread !== undefined || (other.actual !== undefined && objectIdOf(other) === undefined);
    return under(`id ${id}`).find(isSameKind) ?? sameName.find(hasNoId);
  }
}
