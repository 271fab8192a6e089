import { backoff } from '../core/timers.js';
import type { Step } from '../engine/types.js';
import type { Emit } from './types.js';

/** After this many repairs of one field in a row, something else is taken to be managing it. */
const REPAIRS_BEFORE_BACKOFF = 4;
const FIRST_PAUSE = 2000;
const LONGEST_PAUSE = 300_000;
const SHORTEST_QUIET_TIME = 60_000;

interface Conflict {
  /** By path, how often it was repaired. The empty path stands for the object itself. */
  readonly repairs: Map<string, number>;
  /** When the task may next be written. */
  until: number;
  reported: boolean;
}

/** Who has set the values that a step overwrites, as `checkChanges` hooks tell it. */
export function setByIn({ changes }: Step): string | undefined {
  const names = changes.flatMap(({ setBy }) => setBy ?? []);
  return names.length > 0 ? [...new Set(names)].join(' and ') : undefined;
}

/** Notices when something else keeps undoing a task, and spaces out the repairs. */
export class Contention {
  readonly #byKey = new Map<string, Conflict>();
  /** A conflict is forgotten after this long without a repair. */
  readonly #quietTime: number;

  constructor(
    interval: number,
    private readonly emit: Emit,
  ) {
    this.#quietTime = Math.max(SHORTEST_QUIET_TIME, 2.5 * interval);
  }

  get count(): number {
    return [...this.#byKey.values()].filter(({ reported }) => reported).length;
  }

  /** The tasks that may only be read for now, and until when. */
  paused(): Map<string, number> {
    const now = performance.now();
    const paused = new Map<string, number>();
    for (const [key, { until }] of this.#byKey) {
      if (until > now) paused.set(key, until);
      else if (now - until > this.#quietTime) this.#byKey.delete(key);
    }
    return paused;
  }

  countRepair(step: Step): void {
    const { task, action, changes } = step;
    const conflict = this.#byKey.get(task) ?? {
      repairs: new Map<string, number>(),
      until: 0,
      reported: false,
    };
    this.#byKey.set(task, conflict);
    const whole = action === 'create' || action === 'delete';
    const paths = whole ? [''] : [...new Set(changes.map(({ path }) => path))];
    let most = 0;
    for (const path of paths) {
      const count = (conflict.repairs.get(path) ?? 0) + 1;
      conflict.repairs.set(path, count);
      most = Math.max(most, count);
    }
    const ms =
      most < REPAIRS_BEFORE_BACKOFF
        ? 0
        : backoff(most - REPAIRS_BEFORE_BACKOFF + 1, FIRST_PAUSE, LONGEST_PAUSE);
    conflict.until = performance.now() + ms;
    if (ms > 0 && !conflict.reported) {
      conflict.reported = true;
      const by = setByIn(step);
      const undone = paths.filter((path) => path !== '' && conflict.repairs.get(path) === most);
      this.emit({ type: 'contested', task, paths: undone, ...(by && { by }) });
    }
  }
}
