import { codeOf, messageOf } from '../../../core/errors.js';
import { addTo } from '../../../core/objects.js';
import { textOfKey, type InventoryEntry } from '../../../inventory/entry.js';
import { mayWrite } from '../../../model/task-options.js';
import { readUntil } from '../../observe/consistency.js';
import type { InventoryView } from '../../ownership/inventory-view.js';
import type { Redactor } from '../../run/redactor.js';
import type { Run } from '../../run/run.js';
import { BlockerIndex, findBlockers, givesWay } from '../guards/blockers.js';
import { isHandedOver } from '../bookkeeping.js';
import { checkDelete, guardsItself } from '../delete-target.js';
import { Users, type Use } from '../guards/users.js';
import type { Needs } from './needs.js';
import {
  addressesToDelete,
  isDeleted,
  spare,
  subjectOfOrphan,
  type DeclaredTask,
  type KnownBlocker,
  type Orphan,
  type OrphanToDelete,
} from './orphan.js';

/** By slot. */
type Orphans = Map<number, Orphan>;

/**
 * Keeps each orphan that its task refuses to delete, or that something which stays depends on, uses
 * or blocks. Keeping one can mean keeping another, so it repeats until nothing changes.
 * `wroteAt` is when the run last wrote, if it has.
 */
export async function keepWhatIsNeeded(
  run: Run,
  tasks: readonly DeclaredTask[],
  judged: readonly Orphan[],
  needs: Needs,
  wroteAt?: number,
): Promise<Orphan[]> {
  if (!judged.some(isDeleted)) return [...judged];
  const orphans: Orphans = new Map(judged.map((orphan) => [orphan.entry.slot, orphan]));
  const toDelete = (): OrphanToDelete[] => [...orphans.values()].filter(isDeleted);
  const [users, index] = [new Users(run, tasks, judged), new BlockerIndex(tasks, judged)];
  for (let before = Infinity; toDelete().length > 0 && toDelete().length < before;) {
    before = toDelete().length;
    for (const orphan of toDelete()) keepIfUsed(run.inventory, users, orphan, orphans);
    keepDependencies(run, tasks, orphans);
    keepWithPredecessors(users, orphans);
    const deleted = toDelete();
    const addresses = addressesToDelete(tasks, deleted);
    await run.runner.read({
      items: deleted.filter(({ target }) => guardsItself(target.instance)),
      subjectOf: subjectOfOrphan,
      needs,
      work: async (orphan, ctx) => {
        try {
          await checkDelete(orphan.target, ctx, addresses);
          const ask = async (): Promise<KnownBlocker[]> =>
            index.identify(await findBlockers(orphan.target, ctx), orphan.entry.connection);
          // A lagging read may still show a hold that a task has just given up.
          const isFinal = (found: KnownBlocker[]): boolean => !found.some(({ task }) => task);
          const blockers =
            orphan.blockers ??
            (await (wroteAt === undefined ? ask() : readUntil(ctx, wroteAt, ask, isFinal)));
          const staying = blockers.find((blocker) => !givesWay(blocker, orphans));
          const reason = staying && `${run.redactor.text(staying.label)} blocks its deletion`;
          orphans.set(
            orphan.entry.slot,
            reason ? spare(orphan, 'keep', reason) : { ...orphan, blockers },
          );
        } catch (error) {
          orphans.set(orphan.entry.slot, keepIfRefused(run.redactor, orphan, error));
        }
      },
    });
    run.failures.throwIfAny();
  }
  return [...orphans.values()];
}

/**
 * An old object that stays is still at work, so what was replaced along with it stays too: a network
 * keeps its routes, and a firewall its rules.
 */
function keepWithPredecessors(users: Users, orphans: Orphans): void {
  const staying = [...orphans.values()].filter(({ replaced, fate }) => replaced && fate === 'keep');
  for (const { entry, target } of staying) {
    for (const use of target ? users.of({ ...target, entry, node: undefined }) : []) {
      const user = use.entry && orphans.get(use.entry.slot);
      if (!user?.replaced || !isDeleted(user)) continue;
      const kept = spare(user, 'keep', `it serves the old object of ${entry.task}, which stays`);
      orphans.set(user.entry.slot, kept);
      staying.push(kept);
    }
  }
}

/** The orphan as kept, if `error` is its task's refusal to delete it. Any other error is thrown. */
export function keepIfRefused(redactor: Redactor, orphan: Orphan, error: unknown): Orphan {
  if (codeOf(error) !== 'DELETE_REFUSED') throw error;
  const clause = redactor.text(messageOf(error)).replace(/^It /, 'it ').replace(/\.$/, '');
  return spare(orphan, 'keep', clause);
}

export const keepForDependant = (orphan: Orphan, dependant: InventoryEntry): Orphan =>
  spare(orphan, 'keep', `${dependant.task} stays, and depends on it`);

function keepIfUsed(
  inventory: InventoryView,
  users: Users,
  orphan: OrphanToDelete,
  orphans: Orphans,
): void {
  const { entry, target, declaredAs } = orphan;
  // In a destroy, a declared task's object is an orphan too.
  const orphanOf = ({ task, entry: other }: Use): Orphan | undefined =>
    orphans.get((other ? other.slot : inventory.slotOf(task.observation.key)) ?? -1);
  const stays = (use: Use): boolean => {
    const own = orphanOf(use);
    if (!own || own.fate === 'keep') return use.remains;
    return (
      own.fate === 'release' &&
      (own.entry.released === 'forgotten' || !guardsItself(target.instance))
    );
  };
  const use = users.of({ ...target, entry, node: declaredAs?.node }).find(stays);
  if (!use) return;
  const user = orphanOf(use);
  // Without its entry, the next run would know no reason to keep the orphan.
  if (user?.fate === 'release' && !(user.isContained && isRecordedIn(user.entry, entry))) {
    const why = `it is never deleted, and is remembered while it refers to ${entry.task}`;
    orphans.set(user.entry.slot, { ...spare(user, 'keep', why), isRemembered: true });
  }
  const recorded = use.entry?.dependsOn?.includes(entry.slot) && use.entry;
  const reason = `${use.key} stays, and its ${use.field} still refers to it`;
  orphans.set(
    entry.slot,
    recorded ? keepForDependant(orphan, recorded) : spare(orphan, 'keep', reason),
  );
}

const isRecordedIn = ({ within, liesIn }: InventoryEntry, container: InventoryEntry): boolean =>
  within?.includes(container.slot) === true ||
  (liesIn ?? []).some((key) => textOfKey(key) === textOfKey(container));

function keepDependencies(
  { inventory, planOptions, connections }: Run,
  tasks: readonly DeclaredTask[],
  orphans: Orphans,
): void {
  // A task that this run records anew ends up depending only on what it declares or still refers to.
  const rewritten = new Set<string | undefined>(
    tasks.flatMap(({ observation }) => {
      const { key, lifecycle, unread } = observation;
      const handsOver = isHandedOver(observation) && !planOptions.destroy;
      return (mayWrite(lifecycle) || handsOver) && !unread ? key : [];
    }),
  );
  const isStaying = (entry: InventoryEntry): boolean => {
    const orphan = orphans.get(entry.slot);
    if (!orphan) return !rewritten.has(inventory.claimantOf(entry.slot));
    return orphan.fate === 'keep' || (orphan.fate === 'release' && orphan.isContained === true);
  };
  const recovered = [...orphans.values()].filter(({ entry }) => !inventory.get(entry.slot));
  const staying = [...inventory.entries, ...recovered.map(({ entry }) => entry)]
    .filter(isStaying)
    .sort((a, b) => a.slot - b.slot);
  const behindGates = new Map<string, number[]>();
  for (const { entry } of orphans.values())
    for (const gate of entry.holdsUp ?? []) addTo(behindGates, gate, entry.slot);
  /** The first entry that stays keeps all that is behind a gate, so each is looked at once. */
  const takeGate = (gate: string): number[] => {
    const slots = behindGates.get(gate) ?? [];
    behindGates.delete(gate);
    return slots;
  };
  for (const entry of staying) {
    const isLetGo = entry.released ?? orphans.get(entry.slot)?.fate === 'release';
    const slots = isLetGo
      ? entry.within
      : [...(entry.dependsOn ?? []), ...(entry.gates ?? []).flatMap(takeGate)];
    for (const slot of slots ?? []) {
      const needed = orphans.get(slot);
      if (needed?.fate !== 'delete') continue;
      // The plan shows it as lost with that, and the apply forgets it once its connection has moved.
      const { lostWith = [] } = connections.waiting.waitOf(entry.connection) ?? {};
      if (needed.replaced && lostWith.includes(needed.entry.task)) continue;
      orphans.set(slot, keepForDependant(needed, entry));
      staying.push(needed.entry);
    }
  }
}
