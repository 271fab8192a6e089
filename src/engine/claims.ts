import { addTo } from '../core/objects.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { assignedId } from '../model/identity.js';
import { mayWrite } from '../model/task-options.js';
import { classOf } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import type { Resolved } from '../values/resolve.js';
import { entryIdentity, stateIdentity } from './ledger.js';
import type { Run } from './run.js';
import type { TaskState } from './task-state.js';

/** The objects that declared tasks name, by whatever key, type or connection. */
export class Claims {
  readonly #states = new Map<string, TaskState[]>();

  constructor(private readonly run: Run) {
    for (const state of run.states) {
      // A destroy spares only what it is not allowed to write.
      if (run.scope.destroy && mayWrite(state.lifecycle) && state.unread !== 'denied') continue;
      const id = state.foundId ?? state.givenId;
      addTo(this.#states, `name ${stateIdentity(state)}`, state);
      if (id !== undefined) addTo(this.#states, `id ${id}`, state);
      if (state.address !== undefined) addTo(this.#states, `address ${state.address}`, state);
    }
  }

  /** A declared task that names, or for all that is known may name, this recorded object. */
  claimant(entry: InventoryEntry, task: Task, actual: Resolved): TaskState | undefined {
    const under = (key: string): TaskState[] => this.#states.get(key) ?? [];
    const isSameKind = (state: TaskState): boolean => {
      if (state.address !== undefined && entry.address !== undefined)
        return state.address === entry.address;
      const related =
        task instanceof classOf(state.declared) || state.declared instanceof classOf(task);
      return (
        (related || state.node.type === entry.type) && this.run.ledger.sameSystem(entry, state)
      );
    };
    const named = [
      ...under(`address ${entry.address}`),
      ...under(`name ${entryIdentity(entry)}`),
    ].filter(isSameKind);
    const id = assignedId(classOf(task), actual.values) ?? assignedId(classOf(task), task);
    if (id === undefined) return named[0];
    // Objects of one name can be told apart by ID, if the declared task has seen one.
    const cannotTell = (state: TaskState): boolean =>
      state.unread !== undefined || (state.actual !== undefined && state.foundId === undefined);
    return under(`id ${id}`).find(isSameKind) ?? named.find(cannotTell);
  }
}

/** Pairs of tasks that would both write one object, and so undo each other for ever. */
export function rivals(run: Run): [first: TaskState, second: TaskState][] {
  const seen = new Map<string, TaskState>();
  const pairs: [TaskState, TaskState][] = [];
  for (const state of run.states) {
    if (state.status !== 'done' || state.unread || !mayWrite(state.lifecycle)) continue;
    const key = objectKey(run, state);
    const first = seen.get(key);
    if (first) pairs.push([first, state]);
    else seen.set(key, state);
  }
  return pairs;
}

function objectKey({ connections }: Run, state: TaskState): string {
  const id = state.foundId ?? state.givenId;
  if (state.address !== undefined) return id ? `${state.address}\0${id}` : state.address;
  const systems = state.used.map((one) => connections.targetOf(connections.keyOf(one))?.id);
  const place = systems.length > 0 ? systems.join() : state.connection;
  return `${state.node.type}\0${place}\0${id ?? stateIdentity(state)}`;
}
