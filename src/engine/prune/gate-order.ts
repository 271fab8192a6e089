import { addTo } from '../../core/objects.js';
import { acyclicPreferences, type Preference } from '../../graph/preferences.js';
import type { Orphan } from '../plan/orphans/orphan.js';

/** The orphans that were applied after one scope. They go before those of that scope. */
type Group = readonly Orphan[];

/** The groups that each orphan waits for, as far as that closes no cycle with `edgesOf`. */
export function groupsBefore(
  orphans: readonly Orphan[],
  edgesOf: (orphan: Orphan) => readonly Orphan[],
): (orphan: Orphan) => readonly Group[] {
  const byGate = new Map<string, Orphan[]>();
  for (const orphan of orphans)
    for (const gate of orphan.entry.gates ?? []) addTo(byGate, gate, orphan);
  const wanted = orphans.flatMap((orphan) =>
    (orphan.entry.holdsUp ?? []).flatMap((gate): Preference<Orphan | Group>[] => {
      const group = byGate.get(gate);
      return group ? [[orphan, group]] : [];
    }),
  );
  const groups = new Map<Orphan | Group, Group[]>();
  const kept = acyclicPreferences(wanted, (one) => ('entry' in one ? edgesOf(one) : one));
  for (const [orphan, group] of kept) addTo(groups, orphan, group as Group);
  return (orphan) => groups.get(orphan) ?? [];
}
