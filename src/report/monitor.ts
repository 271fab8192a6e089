import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { WatchEvent } from '../watch/types.js';

const STATES = ['drifted', 'failing', 'waiting', 'contested'] as const;

/** The metrics and readiness of a watch, computed from its events. No label names a task. */
export class Monitor {
  readonly registry = new Registry();
  /** By stack, why it is not ready. */
  readonly #unready = new Map<string, string>();
  readonly #standby = new Set<string>();

  readonly #passes = this.#counter('passes', 'Passes, by what set them off.', 'trigger', 'result');
  readonly #drift = this.#counter('drift', 'Times that a task was found to have drifted.');
  readonly #writes = this.#counter('writes', 'Tasks written.', 'action');
  readonly #errors = this.#counter('errors', 'Failures of tasks, passes and reloads.', 'code');
  readonly #tasks = this.#gauge('tasks', 'Tasks that are not in order.', 'state');
  readonly #leader = this.#gauge('leader', '1 if this replica leads the stack.');
  readonly #current = this.#gauge(
    'source_ok',
    '0 while the latest version of the stack is refused.',
  );
  readonly #lastPass = this.#gauge('last_pass_timestamp_seconds', 'When a pass last got through.');
  readonly #duration = new Histogram({
    name: 'trueup_pass_duration_seconds',
    help: 'How long passes take.',
    labelNames: ['stack'],
    buckets: [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600],
    registers: [this.registry],
  });

  constructor(stacks: readonly string[]) {
    collectDefaultMetrics({ register: this.registry });
    for (const stack of stacks) {
      this.#unready.set(stack, 'it is starting');
      this.#leader.set({ stack }, 0);
      this.#current.set({ stack }, 1);
      this.#drift.inc({ stack }, 0);
    }
  }

  /**
   * A line for each stack that is not ready: this replica neither reconciles it nor is its standby.
   */
  get unready(): string[] {
    return [...this.#unready].map(([stack, why]) => `${stack}: ${why}`);
  }

  onEvent(event: WatchEvent): void {
    const { stack } = event;
    if ('error' in event && event.error) this.#errors.inc({ stack, code: event.error.code });
    if ('isDrift' in event && event.isDrift) this.#drift.inc({ stack });
    if (event.type === 'change') this.#writes.inc({ stack, action: event.step.action });
    if (event.type === 'update') this.#current.set({ stack }, event.error ? 0 : 1);
    if (event.type === 'role') this.#onRole(stack, event.role);
    if (event.type === 'failed' && !event.task) this.#unready.set(stack, event.error.code);
    if (event.type === 'recovered' && this.#standby.has(stack)) this.#unready.delete(stack);
    if (event.type !== 'pass') return;
    this.#passes.inc({ stack, trigger: event.trigger, result: event.ok ? 'ok' : 'failed' });
    this.#duration.observe({ stack }, event.ms / 1000);
    for (const state of STATES) this.#tasks.set({ stack, state }, event[state]);
    if (!event.ok) return;
    this.#lastPass.setToCurrentTime({ stack });
    this.#unready.delete(stack);
  }

  #onRole(stack: string, role: string): void {
    this.#leader.set({ stack }, role === 'leader' ? 1 : 0);
    if (role !== 'standby') return void this.#standby.delete(stack);
    this.#standby.add(stack);
    this.#unready.delete(stack);
    // The leader reports these, and a stale figure would be counted beside its own.
    for (const state of STATES) this.#tasks.remove({ stack, state });
  }

  #counter(name: string, help: string, ...labels: string[]): Counter {
    const [labelNames, registers] = [['stack', ...labels], [this.registry]];
    return new Counter({ name: `trueup_${name}_total`, help, labelNames, registers });
  }

  #gauge(name: string, help: string, ...labels: string[]): Gauge {
    const [labelNames, registers] = [['stack', ...labels], [this.registry]];
    return new Gauge({ name: `trueup_${name}`, help, labelNames, registers });
  }
}
