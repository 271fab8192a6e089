import { addTo } from '../../core/objects.js';
import { reachable } from '../../graph/cycles.js';
import { acyclicPreferences, type Preference } from '../../graph/preferences.js';
import type { Orphan } from '../plan/orphans/orphan.js';

/** The orphans that waited at one gate. They are deleted before those that held it up. */
type Group = Orphan[];

/** How a group's turns have ended: one that stays, and the one that was deleted last. */
interface GroupOutcome {
  readonly kept: Orphan | undefined;
  readonly last: Orphan;
}

/** The order of deletion between large scopes, which the inventory records by gate. */
export class GateOrder {
  readonly #groups = new Map<Orphan | Group, Group[]>();
  readonly #outcomes = new Map<Group, GroupOutcome>();

  /** Entries were recorded at different times, so an edge that contradicts `waitsFor` is dropped. */
  constructor(
    orphans: readonly Orphan[],
    private readonly waitsFor: (orphan: Orphan) => readonly Orphan[],
  ) {
    const byGate = new Map<string, Group>();
    for (const orphan of orphans)
      for (const gate of orphan.entry.gates ?? []) addTo(byGate, gate, orphan);
    const wanted = orphans.flatMap((orphan) =>
      (orphan.entry.holdsUp ?? []).flatMap((gate): Preference<Orphan | Group>[] => {
        const group = byGate.get(gate);
        return group ? [[orphan, group]] : [];
      }),
    );
    const kept = acyclicPreferences(wanted, (one) => (Array.isArray(one) ? one : waitsFor(one)));
    for (const [orphan, group] of kept) addTo(this.#groups, orphan, group as Group);
  }

  groupsOf(orphan: Orphan): readonly Group[] {
    return this.#groups.get(orphan) ?? [];
  }

  /** As `groupsOf`, for when these orphans have had their turn. */
  groupsWithout(done: ReadonlySet<Orphan>): (orphan: Orphan) => readonly Group[] {
    const all = new Set([...this.#groups.values()].flat());
    const rest = new Map(
      Array.from(all, (group) => [group, group.filter((one) => !done.has(one))]),
    );
    return (orphan) => this.groupsOf(orphan).map((group) => rest.get(group) ?? group);
  }

  /** These orphans, and all that has to go before them. */
  withAllBefore(orphans: readonly Orphan[]): Set<Orphan> {
    const all = reachable<Orphan | Group>(orphans, (one) =>
      Array.isArray(one) ? one : [...this.waitsFor(one), ...this.groupsOf(one)],
    );
    return new Set([...all].filter((one): one is Orphan => !Array.isArray(one)));
  }

  /** Call it only once all of the group have had their turn. */
  outcomeOf(
    group: Group,
    isKept: (orphan: Orphan) => boolean,
    deletedAt: ReadonlyMap<Orphan, number>,
  ): GroupOutcome {
    let outcome = this.#outcomes.get(group);
    if (!outcome) {
      const timeOf = (orphan: Orphan): number => deletedAt.get(orphan) ?? 0;
      const last = group.reduce((a, b) => (timeOf(b) > timeOf(a) ? b : a));
      this.#outcomes.set(group, (outcome = { kept: group.find(isKept), last }));
    }
    return outcome;
  }
}
