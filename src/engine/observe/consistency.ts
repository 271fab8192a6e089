import { backoff } from '../../core/timers.js';
import type { TaskContext } from '../run/task-context.js';

/** Paces the reads of one task until every write made before `since` must have become visible. */
export class ConsistencyWait {
  #readBegan = performance.now();
  #pauses = 0;

  constructor(
    private readonly ctx: TaskContext,
    private readonly since: number,
  ) {}

  /** Whether the last read began late enough to show those writes. */
  get isOver(): boolean {
    return this.#left <= 0;
  }

  /** Waits before the next read. */
  async pause(): Promise<void> {
    const ms = Math.min(this.#left + 1, backoff(++this.#pauses, 50, 2000));
    await this.ctx.pause(ms, 'Reads had not caught up with a write.');
    this.#readBegan = performance.now();
  }

  get #left(): number {
    return this.since + this.ctx.consistencyWindow - this.#readBegan;
  }
}

/** Repeats a read until it `isFinal`, or until writes made before `since` must have become visible. */
export async function readUntil<T>(
  ctx: TaskContext,
  since: number,
  read: () => Promise<T>,
  isFinal: (value: T) => boolean,
): Promise<T> {
  for (const wait = new ConsistencyWait(ctx, since); ; await wait.pause()) {
    const value = await read();
    if (wait.isOver || isFinal(value)) return value;
  }
}
