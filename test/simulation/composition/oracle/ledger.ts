import type { Item, World, Write } from '../../world/world.js';
import { nameIn } from '../source.js';
import { isMarked } from '../story.js';
import type { Run } from './run.js';

/** What the stack A may count on, kept from the world's log and the ends of runs. */
export class Ledger {
  /** The IDs of the objects that it certainly owns, and the names of those that it may. */
  readonly owned = new Set<string>();
  readonly perhapsOwned = new Set<string>();
  /** The IDs of the objects that are certainly protected, and the names of those that may be. */
  readonly protected = new Set<string>();
  readonly perhapsProtected = new Set<string>();

  /** By name: a password whose source the stack has written, as it was declared then. */
  readonly owedPasswords = new Map<string, string>();
  /** By object ID: the declaration under which it is on record as having been given a `once` value. */
  readonly receipts = new Map<string, string>();
  hasLostInventory = false;

  constructor(private readonly world: World) {}

  loseInventory(): void {
    this.hasLostInventory = true;
    const { owned, owedPasswords, receipts, perhapsProtected, perhapsOwned } = this;
    for (const kept of [owned, owedPasswords, receipts, perhapsProtected, this.protected])
      kept.clear();
    for (const name of perhapsOwned) if (!isMarked(name)) perhapsOwned.delete(name);
  }

  begin(run: Run): void {
    for (const [name, password] of this.owedPasswords)
      if (run.task(name)?.password !== password) this.owedPasswords.delete(name);
    for (const { name, protect, lookup } of run.tasks) {
      if (protect) this.perhapsProtected.add(name);
      for (const { id } of this.#named(name)) {
        if (protect === false) this.protected.delete(id);
        if (lookup) this.owned.delete(id);
      }
    }
  }

  wrote({ by, op, item }: Write, run: Run | undefined): void {
    if (by !== 'A' || !run) return this.#forgetPasswordsFrom(item);
    if (op === 'create') this.perhapsOwned.add(item.label!);
    this.receipts.delete(item.id);
    for (const { name, password, takes } of op === 'delete' ? [] : run.tasks)
      if (takes.password?.task?.name === item.label) this.owedPasswords.set(name, password!);
  }

  end(run: Run): void {
    // Once a connection may have moved, what its plan gave up on the old host is no longer on record.
    if (run.plan && this.world.items.filter(({ kind }) => kind === 'host').length > 1)
      for (const row of run.before) if (isShownLost(run, row)) this.owned.delete(row.id);
    if (!run.succeeded) {
      // A creation that may have been sent, and whose place somebody else then takes, counts as made.
      for (const { task, action } of run.plan?.steps ?? [])
        if (action === 'create' || action === 'replace') this.perhapsOwned.add(nameIn(task));
      this.receipts.clear();
      return;
    }
    for (const { op, item } of run.writes) if (op === 'create') this.owned.add(item.id);
    if (run.options.destroy) return;
    for (const task of run.included) {
      const { name, protect, lookup } = task;
      const item = run.objectOf(task);
      if (lookup) this.perhapsOwned.delete(name);
      if (protect === false) this.perhapsProtected.delete(name);
      if (!item || run.meddled) continue;
      if (protect) this.protected.add(item.id);
      if (run.writes.some(({ op, item: { id } }) => op === 'create' && id === item.id))
        this.receipts.set(item.id, `${task.note} ${task.password}`);
    }
  }

  #named(name: string): Item[] {
    return this.world.items.filter(({ label }) => label === name);
  }

  /** Without a key, no run can tell that somebody else has changed a source. */
  #forgetPasswordsFrom({ label }: Item): void {
    for (const [name, password] of this.owedPasswords)
      if (password.startsWith(`${label}.`)) this.owedPasswords.delete(name);
  }
}

/** Whether a reader of each of the run's plans is told that this row may go with its host. */
export const isShownLost = (run: Run, { kind, label }: Item): boolean =>
  kind === 'row' &&
  run.plans.every(
    ({ steps, notices }) =>
      steps.some(({ task, lostWith }) => lostWith && nameIn(task) === label) ||
      notices.some(({ message }) => /may be lost/.test(message) && message.includes(`/${label}`)),
  );
