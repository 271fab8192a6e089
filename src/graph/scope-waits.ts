// Works out what "after a scope" comes to. Each scope that is waited for gets a gate: a node that
// waits for the scope's tasks, so that N tasks after M take N + M edges.
import { TrueupError } from '../core/errors.js';
import { addTo } from '../core/objects.js';
import { labelOf } from '../model/declare.js';
import type { ScopedWait, Source } from '../model/scopes/declaration.js';
import { deciding } from '../model/scopes/merger.js';
import { describePlace, liesIn, type Place } from '../model/scopes/place.js';
import { isTask, Task } from '../model/task.js';
import { nodeFor, NONE, type Graph, type Node } from './node.js';

/** What a gate has for a task. It is never run. */
class NoTask extends Task {
  async find(): Promise<undefined> {}
  async apply(): Promise<void> {}
}

/** One task's wait at a gate. */
export interface Wait {
  readonly node: Node;
  readonly by: ScopedWait['by'];
  /** The task is one of those that it waits for, so it means the others. */
  readonly isInside: boolean;
}

/** A gate, with the tasks on either side of it. */
export interface Gating {
  readonly gate: Node;
  /** A scope, or a task in the `after` of a scope. */
  readonly on: Place | Node;
  readonly members: readonly Node[];
  readonly waits: readonly Wait[];
}

export const gateNamed = (key: string): Node =>
  nodeFor({ key, type: '', task: new NoTask(), options: {}, connection: undefined, sources: [] });

export const isGate = ({ type }: Node): boolean => type === '';

const membership = new WeakMap<Graph, Map<Place, Node[]>>();

/** The tasks that a scope declares, or one inside it. */
export function membersOf(graph: Graph, scope: Place): readonly Node[] {
  let members = membership.get(graph);
  if (!members) {
    membership.set(graph, (members = new Map<Place, Node[]>()));
    for (const node of graph.nodes) {
      for (const source of node.sources) {
        let place: Place | undefined = source.place;
        for (; place && members.get(place)?.at(-1) !== node; place = place.parent)
          addTo(members, place, node);
      }
    }
  }
  return members.get(scope) ?? NONE;
}

/** Collects the waits of a graph's tasks, by what they wait for. */
export class ScopeWaits {
  readonly #waits = new Map<Place | Node, Wait[]>();

  constructor(private readonly graph: Graph) {}

  get gatings(): Gating[] {
    return Array.from(this.#waits, ([on, waits]) => ({
      gate: gateNamed('path' in on ? describePlace(on) : on.key),
      on,
      members: 'path' in on ? membersOf(this.graph, on) : [on],
      waits,
    }));
  }

  add(node: Node): void {
    if (node.sources.every(({ waits }) => waits.length === 0)) return;
    let places: Set<Place> | undefined;
    for (const source of deciding(node.sources)) {
      for (const wait of source.waits) {
        const on = this.#targetOf(wait);
        const isInside = 'path' in on ? (places ??= placesOf(node.sources)).has(on) : on === node;
        // A task that two scopes share does not wait for the first on behalf of the second.
        if (isInside && wait.by === 'scope' && !('path' in on && liesIn(source.place, on)))
          continue;
        addTo(this.#waits, on, { node, by: wait.by, isInside });
      }
    }
  }

  #targetOf({ on, by }: ScopedWait): Place | Node {
    const found = isTask(on) ? this.graph.nodeOf(on) : liesIn(on, this.graph.root) && on;
    if (found) return found;
    const option = by === 'scope' ? 'The after of its scope' : by;
    const what = isTask(on) ? labelOf(on) : describePlace(on);
    throw new TrueupError('NOT_IN_STACK', `${option} names ${what}, which is not in the stack.`, {
      hint: isTask(on) ? NOT_IN_STACK_HINT : "Only this stack's own scopes can be waited for.",
    });
  }
}

export const NOT_IN_STACK_HINT =
  'Add it with stack.add(). For an object managed elsewhere, use stack.lookup().';

function placesOf(sources: readonly Source[]): Set<Place> {
  const places = new Set(sources.map(({ place }) => place));
  for (const { parent } of places) if (parent) places.add(parent);
  return places;
}
