import { codeOf, messageOf } from '../../../core/errors.js';
import type { InventoryEntry } from '../../../inventory/entry.js';
import { mayWrite } from '../../../model/task-options.js';
import type { InventoryView } from '../../ownership/inventory-view.js';
import type { Redactor } from '../../run/redactor.js';
import type { Run } from '../../run/run.js';
import { checkDelete } from '../delete-target.js';
import type { Needs } from './needs.js';
import {
  addressesToDelete,
  isDeleted,
  spare,
  subjectOfOrphan,
  type DeclaredTask,
  type Orphan,
  type OrphanToDelete,
} from './orphan.js';

/**
 * Keeps each orphan that its task refuses to delete, or that something which stays depends on.
 * Keeping one can mean keeping another, so it repeats until nothing changes.
 */
export async function keepWhatIsNeeded(
  run: Pick<Run, 'inventory' | 'runner' | 'failures' | 'redactor'>,
  tasks: readonly DeclaredTask[],
  judged: readonly Orphan[],
  needs: Needs,
): Promise<Orphan[]> {
  const orphans = new Map(judged.map((orphan) => [orphan.entry.slot, orphan]));
  const toDelete = (): OrphanToDelete[] => [...orphans.values()].filter(isDeleted);
  for (let before = Infinity; toDelete().length > 0 && toDelete().length < before;) {
    keepDependencies(run.inventory, tasks, orphans);
    const deleted = toDelete();
    const addresses = addressesToDelete(tasks, deleted);
    before = deleted.length;
    await run.runner.read({
      items: deleted.filter(({ target }) => target.instance.checkDelete !== undefined),
      subjectOf: subjectOfOrphan,
      needs,
      work: (orphan, ctx) =>
        checkDelete(orphan.target, ctx, addresses).catch((error) => {
          orphans.set(orphan.entry.slot, keepIfRefused(run.redactor, orphan, error));
        }),
    });
    run.failures.throwIfAny();
  }
  return [...orphans.values()];
}

/** The orphan as kept, if `error` is its task's refusal to delete it. Any other error is thrown. */
export function keepIfRefused(redactor: Redactor, orphan: Orphan, error: unknown): Orphan {
  if (codeOf(error) !== 'DELETE_REFUSED') throw error;
  const clause = redactor.text(messageOf(error)).replace(/^It /, 'it ').replace(/\.$/, '');
  return spare(orphan, 'keep', clause);
}

export const keepForDependant = (orphan: Orphan, dependant: InventoryEntry): Orphan =>
  spare(orphan, 'keep', `${dependant.task} stays, and depends on it`);

function keepDependencies(
  inventory: InventoryView,
  tasks: readonly DeclaredTask[],
  orphans: Map<number, Orphan>,
): void {
  // A task that this run may write ends up depending only on what is declared.
  const rewritten = new Set<string | undefined>(
    tasks.flatMap(({ observation: { key, lifecycle, unread } }) =>
      mayWrite(lifecycle) && !unread ? key : [],
    ),
  );
  const staying = [
    ...inventory.entries.filter(
      ({ slot }) => !orphans.has(slot) && !rewritten.has(inventory.claimantOf(slot)),
    ),
    ...[...orphans.values()].filter(({ fate }) => fate === 'keep').map(({ entry }) => entry),
  ].sort((a, b) => a.slot - b.slot);
  for (const entry of staying) {
    for (const slot of entry.dependsOn ?? []) {
      const needed = orphans.get(slot);
      if (needed?.fate !== 'delete') continue;
      orphans.set(slot, keepForDependant(needed, entry));
      staying.push(needed.entry);
    }
  }
}
