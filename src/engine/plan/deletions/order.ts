import { addTo } from '../../../core/objects.js';
import { findCycle, reachable } from '../../../graph/cycles.js';
import type { Node } from '../../../graph/graph.js';
import type { Turn } from '../execution-plan.js';
import { replacesInPlace, type PlannedTask, type Replacement } from '../planned-task.js';
import { dependantsOf } from '../replacements.js';

/** That one turn has to come after another, and why, as a sentence about the first. */
export interface Requirement {
  readonly turn: Turn;
  readonly first: Turn;
  readonly why: string;
}

type Edge = readonly [turn: Turn, first: Turn, cause?: Requirement];

/** Preferences that close a cycle are dropped, one cycle a round. After this many rounds, all are. */
const MAX_ROUNDS = 20;

/** Works out what each turn of an apply waits for, beyond its task's prerequisites. */
export class DeletionOrder {
  readonly dependants: Map<Node, Replacement[]>;
  /** The slots of the orphans that cannot wait for the prune. It grows while it is iterated. */
  readonly earlyOrphans = new Set<number>();
  readonly #tasks: ReadonlyMap<Turn, PlannedTask>;
  readonly #required: Requirement[] = [];
  readonly #preferred: Edge[] = [];
  /** The other way round from `dependants`. */
  readonly #deletedBy = new Map<Turn, Node[]>();
  readonly #descendants = new Map<Turn, Set<Turn>>();
  #followers: Map<Turn, Node[]> | undefined;

  constructor(tasks: readonly PlannedTask[]) {
    this.#tasks = new Map(tasks.map((task) => [task.observation.node, task]));
    this.dependants = dependantsOf(tasks);
    for (const [node, replacements] of this.dependants)
      for (const { observation } of replacements) addTo(this.#deletedBy, observation.node, node);
  }

  /** `first` has to be deleted, or written, before `turn` can succeed. */
  require(turn: Turn, first: Turn, why: string): void {
    if (typeof first === 'number') this.earlyOrphans.add(first);
    this.#required.push({ turn, first, why });
    const [later, earlier] = [this.#tasks.get(turn), this.#tasks.get(first)];
    if (!replacesInPlace(later) || !replacesInPlace(earlier)) return;
    const [node, other] = [later.observation.node, earlier.observation.node];
    if (this.#deletedBy.get(other)?.includes(node)) return;
    addTo(this.dependants, node, earlier);
    addTo(this.#deletedBy, other, node);
  }

  /** The same, if the dependencies allow it. */
  prefer(turn: Turn, first: Node): void {
    this.#preferred.push([turn, first]);
  }

  /** Whether a task comes after a turn by its prerequisites alone. */
  comesAfter(node: Node, turn: Turn): boolean {
    return node !== turn && this.#descendantsOf(turn).has(node);
  }

  /** What each turn waits for, or else a requirement that cannot be met. */
  finish(): Map<Turn, Turn[]> | Requirement {
    const deletedFirst = (node: Turn): Node[] =>
      (this.dependants.get(node as Node) ?? []).map(({ observation }) => observation.node);
    const circle = findCycle<Turn>([...this.dependants.keys()], deletedFirst);
    const edges = this.#required.map((one): Edge => [one.turn, one.first, one]);
    const contradiction = circle && causeIn(circle, edges);
    if (contradiction) return contradiction;

    const required = this.#forEveryTurn(edges);
    const waits = indexEdges(required);
    const cycle = this.#cycleWith(waits);
    if (cycle) return causeIn(cycle, required) ?? waits;

    let preferred = this.#forEveryTurn([...this.#preferred, ...this.#successorsNeeds()]).filter(
      ([turn, first]) => !this.#descendantsOf(turn).has(first),
    );
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const all = indexEdges([...required, ...preferred]);
      const next = successorsIn(this.#cycleWith(all) ?? []);
      if (next.size === 0) return all;
      preferred = preferred.filter(([turn, first]) => next.get(turn) !== first);
    }
    return waits;
  }

  /** Nothing should be deleted to make room while another thing that the successor needs may fail. */
  #successorsNeeds(): Edge[] {
    const writtenBefore = (node: Node): Node[] =>
      [...node.prerequisites, ...node.gates.flatMap((gate) => gate.prerequisites)].filter(
        (one) => this.#tasks.get(one)?.action,
      );
    const ofReplacements = [...this.#deletedBy].flatMap(([turn, deleters]) =>
      writtenBefore(turn as Node).flatMap((node): Edge[] =>
        deleters.includes(node) ? [] : [[turn, node]],
      ),
    );
    const ofOrphans = this.#required.flatMap(({ turn, first }) =>
      typeof first === 'number' && typeof turn !== 'number'
        ? writtenBefore(turn).map((node): Edge => [first, node])
        : [],
    );
    return [...ofReplacements, ...ofOrphans];
  }

  /** An old object may be deleted in the turn of any task that takes it along, so each has to wait. */
  #forEveryTurn(edges: readonly Edge[]): Edge[] {
    const turnsOf = (turn: Turn): Turn[] => [
      ...reachable<Turn>([turn], (one) => this.#deletedBy.get(one) ?? []),
    ];
    return edges.flatMap(([turn, first, cause]) => {
      const deleters = cause ? turnsOf(first).slice(1) : [];
      const isGoneBy = (one: Turn): boolean =>
        deleters.some((deleter) => this.#descendantsOf(deleter).has(one) || deleter === turn);
      return turnsOf(turn).flatMap((one): Edge[] => (isGoneBy(one) ? [] : [[one, first, cause]]));
    });
  }

  /** The turn itself, and all that come after it by their prerequisites. */
  #descendantsOf(turn: Turn): Set<Turn> {
    if (!this.#followers) {
      this.#followers = new Map();
      const nodes = Array.from(this.#tasks.values(), ({ observation }) => observation.node);
      for (const node of reachable(nodes, ({ gates }) => gates))
        for (const other of prerequisitesOf(node)) addTo(this.#followers, other, node);
    }
    const followers = this.#followers;
    const found =
      this.#descendants.get(turn) ?? reachable<Turn>([turn], (one) => followers.get(one) ?? []);
    this.#descendants.set(turn, found);
    return found;
  }

  #cycleWith(waits: ReadonlyMap<Turn, readonly Turn[]>): Turn[] | undefined {
    const edges = new Map(
      Array.from(waits, ([turn, firsts]) => [turn, [...prerequisitesOf(turn), ...firsts]]),
    );
    return findCycle([...waits.keys()], (turn) => edges.get(turn) ?? prerequisitesOf(turn));
  }
}

const prerequisitesOf = (turn: Turn): readonly Turn[] =>
  typeof turn === 'number'
    ? []
    : turn.gates.length > 0
      ? [...turn.prerequisites, ...turn.gates]
      : turn.prerequisites;

function indexEdges(edges: readonly Edge[]): Map<Turn, Turn[]> {
  const waits = new Map<Turn, Turn[]>();
  for (const [turn, first] of edges) addTo(waits, turn, first);
  return waits;
}

const successorsIn = (cycle: readonly Turn[]): Map<Turn, Turn | undefined> =>
  new Map(cycle.map((turn, index) => [turn, cycle[(index + 1) % cycle.length]]));

/** A requirement that is one of the cycle's edges, that of a declared task if there is one. */
function causeIn(cycle: readonly Turn[], edges: readonly Edge[]): Requirement | undefined {
  const next = successorsIn(cycle);
  const causes = edges.flatMap(([turn, first, cause]) => (next.get(turn) === first && cause) || []);
  return causes.find(({ first }) => typeof first !== 'number') ?? causes[0];
}
