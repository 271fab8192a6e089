// A generated value is made once, and no secret appears anywhere but in the world.
import type { Finding } from '../../oracle/run.js';
import type { World, Write } from '../../world/world.js';
import { hasSecretNote, holdsGenerated, type Declared } from '../source.js';
import { describe, type Run } from './run.js';

/** A holder keeps what it has, and hands it to its replacement. A new host has none of the old rows. */
export function* checkMadeOnce(run: Run, write: Write): Generator<Finding> {
  const { op, item, before } = write;
  const task = run.writer(write);
  if (op === 'delete' || !task || !holdsGenerated(task) || item.note === before?.note) return;
  const isRemoved = (id: string) => run.log.some((one) => one.by !== 'A' && one.item.id === id);
  const siblings = run.before.filter(
    ({ id, label, parent }) => label === item.label && parent === item.parent && !isRemoved(id),
  );
  const held = (before ? [before] : siblings).map(({ note }) => note);
  if (held.length > 0 && held.every(Boolean) && !held.includes(item.note))
    yield { kind: 'generated/again', text: `${describe(item)} was given a second value` };
}

/** Each starts with `hush-`, but for random passwords, which are learned as they are written. */
export class Secrets {
  readonly #random = new Set<string>();
  /** Those that only a lost inventory knew the place of, and those of them that no task calls secret. */
  readonly #unrecorded = new Set<string | undefined>();
  readonly #unmarked = new Set<string>();
  readonly #texts: (readonly [where: string, text: string])[] = [];

  constructor(private readonly world: World) {}

  /** Takes a text that the engine has put out. */
  note(where: string, text: string): void {
    this.#texts.push([where, text]);
  }

  wrote(run: Run, write: Write): void {
    const { note } = write.item;
    if (run.writer(write)?.note === 'random' && note?.length === 32) this.#random.add(note);
  }

  loseInventory(): void {
    for (const { note } of this.world.items) this.#unrecorded.add(note);
  }

  declare(tasks: readonly Declared[]): void {
    for (const { label, note } of this.world.items) {
      const task = tasks.find(({ name }) => name === label);
      if (note && task && !hasSecretNote(task) && this.#unrecorded.has(note))
        this.#unmarked.add(note);
    }
  }

  *check(): Generator<Finding> {
    // Errors quote passwords in base64.
    const signs = ['hush-', btoa('hush-p'), ...this.#random];
    for (const [where, whole] of this.#texts.splice(0)) {
      const text = [...this.#unmarked].reduce((rest, one) => rest.replaceAll(one, ''), whole);
      const at = signs.map((sign) => text.indexOf(sign)).find((index) => index >= 0);
      if (at === undefined) continue;
      const excerpt = text.slice(Math.max(0, at - 80), at + 30);
      return yield { kind: `secret/${where}`, text: `a secret shows in: ${excerpt}` };
    }
  }
}
