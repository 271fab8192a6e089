import { messageOf } from '../core/errors.js';
import { connectionKey, type Connection } from '../model/connection.js';
import type { Feed, Followed } from '../model/feed.js';
import type { ConnectionKeeper } from '../engine/connections.js';
import type { TaskState } from '../engine/task-state.js';

type Subject = { -readonly [K in keyof Followed]: Followed[K] };

/** The connections of a watched stack, and the events of those that have them. */
export class Feeds implements ConnectionKeeper {
  readonly defaults = new Map<string, Connection>();
  readonly #feeds = new Map<Connection, Feed | undefined>();
  readonly #subjects = new Map<string, Subject>();
  readonly #said = new Set<string>();

  constructor(
    private readonly onChange: (key: string, matters?: () => boolean) => void,
    private readonly onNotice: (message: string) => void,
  ) {}

  adopt(connection: Connection): void {
    if (this.#feeds.has(connection)) return;
    this.#feeds.set(connection, undefined);
    this.#guard(connection, () => {
      const notice = (message: string): void => this.#notice(message);
      this.#feeds.set(connection, connection.watch?.(notice));
    });
  }

  /** Has the connections of a task that was just read listen for changes to it. */
  follow({ key, working: task, address, node, used, unread }: TaskState): void {
    if (!task || unread) return;
    for (const connection of used) {
      const feed = this.#feeds.get(connection);
      if (!feed) continue;
      const subject = this.#subjects.get(key) ?? {
        key,
        task,
        address,
        ignore: node.options.ignore ?? [],
        changed: this.onChange.bind(undefined, key),
      };
      this.#subjects.set(key, Object.assign(subject, { task, address }));
      this.#guard(connection, () => feed.follow(subject));
    }
  }

  close(): void {
    for (const [connection, feed] of this.#feeds) this.#guard(connection, () => feed?.close());
    this.#feeds.clear();
  }

  #guard(connection: Connection, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#notice(`The events of ${connectionKey(connection)} failed: ${messageOf(error)}.`);
    }
  }

  #notice(message: string): void {
    if (this.#said.has(message)) return;
    this.#said.add(message);
    this.onNotice(`${message} Drift is still found on the interval.`);
  }
}
