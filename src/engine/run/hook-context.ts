import { randomUUID } from 'node:crypto';
import type { Duration } from '../../core/duration.js';
import { TrueupError } from '../../core/errors.js';
import type { Logger, LogLevel } from '../../core/logger.js';
import { sleep } from '../../core/timers.js';
import type { Node } from '../../graph/graph.js';
import type { Permit } from '../../graph/scheduler.js';
import type { Connection, ConnectionClass } from '../../model/connections/connection.js';
import type { Context } from '../../model/base-classes.js';
import type { Installation } from '../../model/ownership.js';
import type { Task } from '../../model/task.js';
import type { InventoryView } from '../ownership/inventory-view.js';
import { findKeptByOthers, holdsSecret, type Addresses } from './recorded-addresses.js';
import type { Connections } from './connections.js';
import type { Reporter } from './reporter.js';
import type { SharedRead, SharedWork } from './shared-work.js';
import { Visit } from './visit.js';

/** What all the contexts of one run share. */
export interface ContextServices {
  readonly installation: Installation;
  readonly reporter: Reporter;
  readonly connections: Connections;
  readonly inventory: InventoryView;
  readonly shared: SharedWork;
  readonly narrow: boolean;
  /** Whether the run leaves out any of the stack's tasks. */
  readonly partial: boolean;
  /** Whether it deletes what is no longer declared. */
  readonly prunes: boolean;
  /** How often one visit tries again, if its deadline allows. */
  readonly maxRetries: number;
  /** For a subject that has no timeout of its own. */
  readonly timeout: Duration | undefined;
}

/** The task, declared or not, whose hooks a visit calls. */
export interface Subject {
  readonly key: string;
  readonly declared: Task | undefined;
  /** The task's `connection` option. */
  readonly connection: string | undefined;
  readonly timeout: Duration | undefined;
  /** What its type asks for, where neither it nor the run has a timeout. */
  readonly defaultTimeout?: Duration | undefined;
  /** See `Context.managedPaths`. */
  readonly managedPaths?: readonly string[] | undefined;
  /** The connections that its hooks have asked for. The visit adds to it. */
  readonly connections: Connection[];
}

export const subjectOf = (node: Node, connections: Connection[] = []): Subject => ({
  key: node.key,
  declared: node.task,
  connection: node.connection,
  timeout: node.options.timeout,
  defaultTimeout: node.implied?.timeout,
  connections,
});

/** What one visit has of its own. */
export interface VisitSetup {
  readonly subject: Subject;
  readonly permit: Permit;
  readonly needs: Pick<Context, 'neededBy'> | undefined;
}

/** How many milliseconds a batch waits for more items. */
const BATCH_PAUSE = 25;

/** A visit as its hooks see it. */
export class HookContext extends Visit implements Context {
  readOnly = false;
  mayAppear = false;
  phase: Context['phase'] = 'plan';
  provisional = false;
  triggered = false;
  owned = false;
  replace: Context['replace'];
  protected readonly services: ContextServices;
  protected readonly subject: Subject;
  protected token: string | undefined;
  /** By the clock of the shared work. Shared reads that started earlier are too old. */
  protected readsFrom = 0;
  readonly #needs: VisitSetup['needs'];

  constructor(services: ContextServices, { subject, permit, needs }: VisitSetup) {
    super(permit, subject.timeout, services.timeout ?? subject.defaultTimeout);
    this.services = services;
    this.subject = subject;
    this.#needs = needs;
  }

  get stack(): string {
    return this.services.installation.stack;
  }

  get installation(): Installation {
    return this.services.installation;
  }

  get task(): string {
    return this.subject.key;
  }

  get managedPaths(): readonly string[] | undefined {
    return this.subject.managedPaths;
  }

  get narrow(): boolean {
    return this.services.narrow;
  }

  get idempotencyToken(): string {
    return (this.token ??= randomUUID());
  }

  get log(): Logger {
    const { reporter } = this.services;
    const at = (level: LogLevel) => (text: unknown, data?: object) => {
      if (!reporter.listening) return;
      const message = String(reporter.redactor.data(text, 0));
      const meta = data && (reporter.redactor.data(data) as object);
      reporter.emit({ type: 'log', task: this.task, level, message, ...(meta && { meta }) });
    };
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  use<C extends Connection>(Class: ConnectionClass<C>): C {
    const { connection: name, connections } = this.subject;
    const connection = this.services.connections.resolve(Class, name);
    if (!connections.includes(connection)) connections.push(connection);
    return connection;
  }

  targetId(Class: ConnectionClass): Promise<string> {
    return this.services.connections.verify(this.use(Class));
  }

  /** It holds `key` on the task's connection, and on each system that the task has reached. */
  async exclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
    const { connections, shared } = this.services;
    const { connection = '', connections: used } = this.subject;
    for (const one of used) if (!connections.isVerified(one)) await connections.verify(one);
    const scopes = [connection, ...used.map((one) => connections.systemOf(one))];
    return shared.exclusive(
      scopes.map((scope) => `${scope}\0${key}`),
      () => {
        if (this.abortReason) throw this.abortReason;
        return work();
      },
    );
  }

  share<T>(key: string, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.sharedRead(key, read).result;
  }

  async batch<T>(
    key: string,
    item: T,
    work: (items: readonly T[]) => Promise<void>,
  ): Promise<void> {
    this.assertWritable(`join the batch ${key}`);
    const { connection = '' } = this.subject;
    const pause = (): Promise<void> => this.pauseBatch();
    const { gathered, done } = this.services.shared.batch(
      `${connection}\0${key}`,
      item,
      work,
      pause,
    );
    this.suspendDeadline();
    const resume = (): void => this.resumeDeadline();
    gathered.then(resume, resume);
    await this.idle(done);
  }

  neededBy(address: string): string | undefined {
    return this.#needs?.neededBy(address);
  }

  keptByOthers(addresses: Addresses): Promise<ReadonlyMap<string, string>> {
    return findKeptByOthers(this.services, this.subject.connections, addresses);
  }

  holdsSecret(address: string): Promise<boolean> {
    return holdsSecret(this.services, this.subject.connections, address);
  }

  mask(value: string | Uint8Array): void {
    this.services.reporter.redactor.learn(value);
  }

  notice(message: string): void {
    this.services.reporter.notice(message, this.task);
  }

  assertWritable(action: string): void {
    if (this.abortReason) throw this.abortReason;
    throw new TrueupError('READ_ONLY', `It tried to ${action} from a hook that may only read.`, {
      hint: 'Write only from apply, delete and onRefresh.',
    });
  }

  /** Makes `share` refuse reads that started before `time`: by default, all that have started. */
  requireFreshReads(time = this.services.shared.now()): void {
    this.readsFrom = time;
  }

  protected sharedRead<T>(key: string, read: (signal: AbortSignal) => Promise<T>): SharedRead<T> {
    return this.services.shared.read(this.subject.connection, key, this.readsFrom, read);
  }

  /** Gives other tasks the time to join a batch. */
  protected pauseBatch(): Promise<void> {
    return sleep(BATCH_PAUSE);
  }
}
