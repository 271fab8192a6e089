import { backoff } from '../core/timers.js';
import type { Step } from '../engine/types.js';
import type { Emit } from './types.js';

/** This many repairs of one field in a row are a fight, not a slip of the hand. */
const STRIKES = 4;
const FIRST_PAUSE = 2000;
const LONGEST_PAUSE = 300_000;
const SHORTEST_MEMORY = 60_000;

interface Fight {
  /** By path, how often it was repaired. The empty path stands for the object itself. */
  readonly strikes: Map<string, number>;
  /** When the task may next be written. */
  until: number;
  told: boolean;
}

/** Who has set the values that a step overwrites, as `checkChanges` hooks tell it. */
export function managersIn({ changes }: Step): string | undefined {
  const names = changes.flatMap(({ setBy }) => setBy ?? []);
  return names.length > 0 ? [...new Set(names)].join(' and ') : undefined;
}

/** Notices when something else keeps undoing a task, and spaces out the repairs. */
export class Fights {
  readonly #byKey = new Map<string, Fight>();
  /** A fight is over after this long without a repair. */
  readonly #memory: number;

  constructor(
    interval: number,
    private readonly emit: Emit,
  ) {
    this.#memory = Math.max(SHORTEST_MEMORY, 2.5 * interval);
  }

  get count(): number {
    return [...this.#byKey.values()].filter(({ told }) => told).length;
  }

  /** The tasks that may only be read for now, and until when. */
  paused(): Map<string, number> {
    const now = performance.now();
    const paused = new Map<string, number>();
    for (const [key, { until }] of this.#byKey) {
      if (until > now) paused.set(key, until);
      else if (now - until > this.#memory) this.#byKey.delete(key);
    }
    return paused;
  }

  /** Counts a repair. */
  note(step: Step): void {
    const { task, action, changes } = step;
    const fight = this.#byKey.get(task) ?? {
      strikes: new Map<string, number>(),
      until: 0,
      told: false,
    };
    this.#byKey.set(task, fight);
    const whole = action === 'create' || action === 'delete';
    const paths = whole ? [''] : [...new Set(changes.map(({ path }) => path))];
    let most = 0;
    for (const path of paths) {
      fight.strikes.set(path, (fight.strikes.get(path) ?? 0) + 1);
      most = Math.max(most, fight.strikes.get(path)!);
    }
    const ms = most < STRIKES ? 0 : backoff(most - STRIKES + 1, FIRST_PAUSE, LONGEST_PAUSE);
    fight.until = performance.now() + ms;
    if (ms > 0 && !fight.told) {
      fight.told = true;
      const by = managersIn(step);
      const undone = paths.filter((path) => path !== '' && fight.strikes.get(path) === most);
      this.emit({ type: 'contested', task, paths: undone, ...(by && { by }) });
    }
  }
}
