import { isWritten, onlyReads, type Declared } from '../story/source.js';
import { keyOf, KINDS, type Kind } from '../world/kinds.js';
import { otherThan, type Site } from '../world/sites.js';
import {
  addressOf,
  refersTo,
  type Item,
  type Values,
  type Who,
  type World,
  type Write,
} from '../world/world.js';
import { handleOf, type Run } from './run.js';
import { Standing } from './standing.js';

const matches = (task: Declared, item: Item) =>
  task.address === addressOf(item) &&
  (['value', 'zone'] as const).every(
    (field) => task.ignore === field || task[field] === item[field],
  );

const keysOf = ({ key, renamedFrom }: Declared) =>
  renamedFrom ? [key, keyOf(renamedFrom)] : [key];

/** Who owns, protects and has forgotten what, by the manual. It never reads an inventory. */
export class Ledger {
  /** Every object that there ever was, as it was made. */
  readonly history: Item[] = [];
  readonly #standings = {} as Record<Who, Standing>;
  /** The addresses at which the current run has sent a create call. */
  readonly #attempts = new Set<string>();

  constructor(
    readonly world: World,
    private readonly sites: Record<Who, Site>,
  ) {
    this.loseInventory('A');
    this.loseInventory('B');
  }

  of(who: Who): Standing {
    return this.#standings[who];
  }

  /** The other installation, if this one's store lets it read that inventory. */
  visibleTo(who: Who): Standing | undefined {
    return this.sites[who].extras.readOthers && this.of(otherThan(who));
  }

  loseInventory(who: Who): void {
    this.#standings[who] = new Standing(this.sites[who].installation, this.world);
  }

  /** `done` is false if the command failed or crashed, and so may or may not have forgotten. */
  forget(who: Who, key: string, done: boolean): void {
    const ours = this.of(who);
    for (const item of this.world.items) {
      if (!ours.keysOf(item).has(key) && item.marker?.task !== key) continue;
      if (
        done &&
        ours.keysOf(item).size === 1 &&
        ours.keysOf(item).has(key) &&
        ours.owned.has(item.id)
      ) {
        ours.forgotten.add(item.id);
        ours.perhapsOwned.delete(handleOf(item));
      }
      ours.perhapsForgotten.add(handleOf(item));
      for (const certain of [ours.owned, ours.protected, ours.linked, ours.borrowed])
        certain.delete(item.id);
    }
    for (const [handle, keys] of ours.keys) if (keys.has(key)) ours.perhapsForgotten.add(handle);
    if (done) ours.unconfirmed = ours.unconfirmed.filter((task) => task.key !== key);
  }

  adopts(run: Run, item: Item): boolean {
    const ours = this.of(run.who);
    return run.tasks.some(
      (task) =>
        task.adopt && isWritten(task) && ours.names(task, item) && run.allows('adopt', task.key),
    );
  }

  /** Whether the object is protected during this run, by what was recorded or is declared. */
  protects(run: Run, item: Item): boolean {
    const ours = this.of(run.who);
    if (
      run.tasks.some(
        (task) =>
          task.protect &&
          ours.objectOf(task)?.id === item.id &&
          run.before.some(({ id }) => id === item.id),
      )
    )
      return true;
    return ours.protected.has(item.id) && !this.#lifter(run, item);
  }

  begin(run: Run): void {
    this.#attempts.clear();
    const ours = this.of(run.who);
    for (const { protect, address, key, parent } of run.tasks) {
      if (protect) ours.perhapsProtected.add(key).add(address ?? key);
      if (protect && parent) ours.perhapsContainers.add(parent.address);
    }
    for (const item of this.world.items) {
      const tasks = run.tasks.filter((task) => ours.names(task, item));
      for (const { key } of tasks) ours.addKey(handleOf(item), key);
      const held =
        !run.scope.destroy && tasks.some((task) => !task.absent && ours.objectOf(task) === item);
      ours.borrowed.delete(item.id);
      const contested = this.of(otherThan(run.who)).mayClaim(item);
      // After a rename, a task finds the object by its recorded ID, whatever label it declares.
      const handsOver = (task: Declared) =>
        onlyReads(task) &&
        KINDS[item.kind].id &&
        keysOf(task).some((key) => ours.keysOf(item).has(key));
      if (tasks.some(onlyReads) || run.tasks.some(handsOver) || (!held && contested))
        ours.owned.delete(item.id);
    }
  }

  /** What is there after the stack's own create call counts as its own, where no marker says more. */
  creating(kind: Kind, values: Values): void {
    if (!KINDS[kind].marker) this.#attempts.add(addressOf({ ...values, kind }));
  }

  found(run: Run, key: string, items: readonly Item[]): void {
    const ours = this.of(run.who);
    for (const item of items) {
      ours.addKey(handleOf(item), key);
      const container = this.world.items.find((one) => refersTo(item, 'parent', one));
      if (container) ours.perhapsContainers.add(addressOf(container));
      const confirms =
        !KINDS[item.kind].marker &&
        ours.unconfirmed.some(
          (task) =>
            task.address === addressOf(item) &&
            [task, ...run.tasks].some((one) => matches(one, item)),
        );
      const adopts = this.adopts(run, item);
      if (adopts) ours.forgotten.delete(item.id);
      if (adopts || confirms || this.#attempts.has(addressOf(item)))
        ours.perhapsOwned.add(handleOf(item));
    }
  }

  wrote(write: Write, run: Run | undefined): void {
    const { op, item, before, by, task } = write;
    if (op === 'create') this.history.push(item);
    for (const who of ['A', 'B'] as const) {
      const standing = this.of(who);
      if (before && before.link !== item.link) standing.linked.delete(item.id);
      if (standing.isMarkedByOther(item)) standing.owned.delete(item.id);
    }
    if (by !== run?.who) return;
    const ours = this.of(by);
    const { marker } = KINDS[item.kind];
    if (op === 'create' || (op === 'overwrite' && run.lostRace(write))) {
      ours.addKey(handleOf(item), task!);
      if (marker === 'stack') ours.perhapsClaimed.add(handleOf(item));
      if (marker) ours.owned.add(item.id);
      else ours.perhapsOwned.add(handleOf(item));
    } else if (op === 'overwrite') this.#attempts.delete(addressOf(item));
  }

  end(run: Run): void {
    if (!run.process.gotLock) return;
    const ours = this.of(run.who);
    for (const item of this.world.items) {
      const tasks = run.tasks.filter((task) => ours.names(task, item));
      for (const { key } of tasks) ours.addKey(handleOf(item), key);
      const lifter = this.#lifter(run, item);
      const skipped = run.result?.steps.some(
        ({ task, status }) => task === lifter?.key && status === 'skipped',
      );
      // An entry that is released takes its protection along.
      const released = (run.scope.destroy || tasks.length === 0) && !ours.owned.has(item.id);
      if ((lifter && run.plan && !skipped) || released) ours.protected.delete(item.id);
      if (tasks.some((task) => task.included && !task.link)) ours.linked.delete(item.id);
    }
    if (!run.scope.destroy) this.#noteUnconfirmed(run);
    for (const task of run.tasks) this.#settle(run, task);
    if (run.succeeded && run.prunes) this.#release(run);
  }

  #lifter(run: Run, item: Item): Declared | undefined {
    const ours = this.of(run.who);
    // A plan lists no change of ownership for an object that it deletes.
    const deletes = (task: Declared) => task.absent || run.scope.destroy;
    return run.tasks.find(
      (task) =>
        task.protect === false &&
        (task.included || task.absent) &&
        ours.names(task, item) &&
        (deletes(task) || run.allows('unprotect', task.key)),
    );
  }

  #noteUnconfirmed(run: Run): void {
    const ours = this.of(run.who);
    const written = run.tasks.filter((task) => isWritten(task) && !task.absent && task.address);
    if (run.succeeded) {
      ours.unconfirmed = ours.unconfirmed.filter(
        (old) => !written.some((task) => task.address === old.address),
      );
    } else if (run.plan) {
      const untouched = (item?: Item) =>
        item &&
        run.before.includes(item) &&
        !run.plan!.steps.some((step) => step.action === 'replace');
      ours.unconfirmed.push(...written.filter((task) => !untouched(ours.objectOf(task))));
    }
  }

  /** What has become certain about a declared task's object. */
  #settle(run: Run, task: Declared): void {
    const ours = this.of(run.who);
    const item = ours.objectOf(task);
    if (!item) return;
    const created = run.writes.some((write) => write.op === 'create' && write.item.id === item.id);
    const recorded = (run.recordedAll || run.process.recorded) && !(run.scope.destroy && !run.plan);
    // Without a read, an identity that holds a reference is not known.
    const isNamed = !KINDS[item.kind].scoped || run.seen.has(item.id) || ours.owned.has(item.id);
    const wasThere = run.before.some(({ id }) => id === item.id);
    if (
      task.protect &&
      recorded &&
      isNamed &&
      (wasThere || (created && run.succeeded)) &&
      !ours.perhapsForgotten.has(handleOf(item)) &&
      !(run.scope.destroy && run.succeeded && !ours.owned.has(item.id))
    )
      ours.protected.add(item.id);
    const done =
      run.recordedAll &&
      run.result?.steps.some((step) => step.task === task.key && step.status === 'done');
    if (created && done) ours.owned.add(item.id);
    if (
      !run.succeeded ||
      run.scope.destroy ||
      !task.included ||
      task.absent ||
      run.meddledWith(item)
    )
      return;
    // A task that only reads hands over nothing that another task of the stack writes.
    if (onlyReads(task) && run.tasks.some((one) => !onlyReads(one) && ours.names(one, item)))
      return;
    ours.keys.set(handleOf(item), new Set([task.key]));
    if (onlyReads(task)) return void ours.perhapsOwned.delete(handleOf(item));
    const { marker } = KINDS[item.kind];
    const adopted = this.adopts(run, item) && marker !== 'stack';
    const takenBack =
      marker === 'installation' && ours.marks(item) && !ours.perhapsForgotten.has(handleOf(item));
    if (adopted || takenBack) ours.owned.add(item.id);
    if (!ours.mayClaim(item) && !ours.perhapsForgotten.has(handleOf(item)))
      ours.borrowed.add(item.id);
    if (task.link && task.ignore !== 'link') ours.linked.add(item.id);
  }

  /** After a complete prune, only what is declared, or reported as kept, is still recorded. */
  #release(run: Run): void {
    const ours = this.of(run.who);
    const staying = run.tasks.filter((task) => !run.scope.destroy || !isWritten(task));
    const kept = [
      ...run.result!.undeclared.map(({ task }) => task),
      ...staying.filter((task) => !task.included).flatMap(keysOf),
    ];
    const isDeclared = (address?: string) => staying.some((task) => task.address === address);
    for (const [handle, keys] of ours.keys) {
      const item = this.world.get(handle);
      if (kept.some((key) => keys.has(key)) || isDeclared(handle)) continue;
      if (item && (ours.owned.has(item.id) || staying.some((task) => ours.names(task, item))))
        continue;
      ours.keys.delete(handle);
      ours.perhapsClaimed.delete(handle);
      ours.perhapsOwned.delete(handle);
    }
    ours.unconfirmed = ours.unconfirmed.filter(
      (task) => kept.includes(task.key) || isDeclared(task.address),
    );
  }
}
