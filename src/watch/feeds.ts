import { messageOf } from '../core/errors.js';
import { connectionKey, type Connection } from '../model/connections/connection.js';
import type { Feed, Followed } from '../model/base-classes.js';
import type { ConnectionPool } from '../engine/run/connections.js';
import type { TaskOutcome } from '../engine/apply/outcome.js';

type Subscription = { -readonly [K in keyof Followed]: Followed[K] };

/** Shares a watched stack's connections between passes, and listens to those that have events. */
export class Feeds implements ConnectionPool {
  readonly defaults = new Map<string, Connection>();
  readonly made: ConnectionPool['made'] = new WeakMap();
  readonly #feeds = new Map<Connection, Feed | undefined>();
  readonly #subscriptions = new Map<string, Subscription>();
  readonly #noticed = new Set<string>();

  constructor(
    private readonly onChange: (key: string, matters?: () => boolean) => void,
    private readonly onNotice: (message: string) => void,
  ) {}

  register(connection: Connection): void {
    if (this.#feeds.has(connection)) return;
    this.#feeds.set(connection, undefined);
    this.#guard(connection, () => {
      const notice = (message: string): void => this.#notice(message);
      this.#feeds.set(connection, connection.watch?.(notice));
    });
  }

  /** Has the connections of a task that was just read listen for changes to it. */
  follow({ observation }: TaskOutcome): void {
    if (!observation || observation.unread) return;
    const { key, instance: task, address, node, connections } = observation;
    for (const connection of connections) {
      const feed = this.#feeds.get(connection);
      if (!feed) continue;
      const subscription = this.#subscriptions.get(key) ?? {
        key,
        task,
        address,
        ignore: node.options.ignore ?? [],
        changed: this.onChange.bind(undefined, key),
      };
      this.#subscriptions.set(key, Object.assign(subscription, { task, address }));
      this.#guard(connection, () => feed.follow(subscription));
    }
  }

  close(): void {
    for (const [connection, feed] of this.#feeds) this.#guard(connection, () => feed?.close());
    this.#feeds.clear();
  }

  /** A feed's methods are not awaited, but one that is async may still reject. */
  #guard(connection: Connection, work: () => unknown): void {
    const report = (error: unknown): void =>
      this.#notice(`The events of ${connectionKey(connection)} failed: ${messageOf(error)}.`);
    try {
      const result = work();
      if (result instanceof Promise) result.catch(report);
    } catch (error) {
      report(error);
    }
  }

  #notice(message: string): void {
    if (this.#noticed.has(message)) return;
    this.#noticed.add(message);
    this.onNotice(`${message} Drift is still found on the interval.`);
  }
}
