import { setMaxListeners } from 'node:events';
import { messageOf, TrueupError } from '../../core/errors.js';
import { byText } from '../../core/objects.js';
import { abortable, CLEANUP_TIMEOUT, onAbort, withTimeout } from '../../core/timers.js';
import type { InventoryEntry, StoredTarget } from '../../inventory/entry.js';
import {
  connectionKey,
  connectionKind,
  kindOfConnection,
  kindOfKey,
  type Connection,
  type ConnectionClass,
} from '../../model/connections/connection.js';
import {
  RECOGNIZE_TARGET,
  type RecordedTarget,
  type TargetRecognizer,
} from '../../model/connections/recognition.js';
import {
  isWaitingConnection,
  type WaitingConnection,
} from '../../model/connections/waiting-connection.js';
import type { InventoryView } from '../ownership/inventory-view.js';
import type { PlanTarget } from '../types.js';
import { WaitingConnections, type MadeConnections } from './waiting-connections.js';

/** Shares connections between runs, as the passes of a watch do. */
export interface ConnectionPool {
  /** By kind, those that were made because the stack declares none. */
  readonly defaults: Map<string, Connection>;
  readonly made: MadeConnections;
  /** Called before a run first uses a connection. */
  register(connection: Connection): void;
}

export interface ConnectionSetup {
  readonly declared: readonly Connection[];
  readonly waiting: readonly WaitingConnection[];
  readonly inventory: InventoryView;
  /** The keys of the connections that may reach another system than the recorded one. */
  readonly accepted: readonly string[];
  readonly signal: AbortSignal;
  readonly notify: (message: string) => void;
  readonly pool?: ConnectionPool | undefined;
}

type ByName = Map<string | undefined, Connection | WaitingConnection>;

/** The connections of one run, and the guard against one that reaches the wrong system. */
export class Connections {
  readonly waiting: WaitingConnections;
  readonly #resolved = new Map<ConnectionClass, Map<string | undefined, Connection>>();
  /** The stack's connections by kind, and then by name. */
  readonly #declared = new Map<string, ByName>();
  readonly #names = new Set<string | undefined>();
  readonly #defaults: Map<string, Connection>;
  readonly #keys = new Map<Connection, string>();
  readonly #checks = new Map<Connection, Promise<string>>();
  readonly #targets = new Map<string, StoredTarget>();
  readonly #recognizers = new Map<string, TargetRecognizer>();
  /** By connection, the recorded target that it has been found to reach. */
  readonly #recognized = new Map<string, RecordedTarget>();
  /** Aborts with the run, and at its end, when a task may have given up on a target. */
  readonly #asking = new AbortController();
  readonly #stopListening: () => void;

  constructor(private readonly setup: ConnectionSetup) {
    setMaxListeners(0, this.#asking.signal);
    this.#stopListening = onAbort(setup.signal, () => this.#asking.abort(setup.signal.reason));
    this.#defaults = setup.pool?.defaults ?? new Map<string, Connection>();
    this.waiting = new WaitingConnections(setup.waiting, setup.pool?.made);
    for (const connection of [...setup.declared, ...setup.waiting]) {
      const kind = isWaitingConnection(connection) ? connection.kind : kindOfConnection(connection);
      const byName = this.#declared.get(kind) ?? (new Map() as ByName);
      this.#declared.set(kind, byName.set(connection.name, connection));
      this.#names.add(connection.name);
    }
  }

  /** Whether the stack has a connection of this name, of any kind. */
  isDeclared(name: string): boolean {
    return this.#names.has(name);
  }

  /** The systems reached so far. */
  get targets(): PlanTarget[] {
    const targets = [...this.#targets].map(([connection, target]) => ({ connection, ...target }));
    return targets.sort((a, b) => byText(a.connection, b.connection));
  }

  keyOf(connection: Connection): string {
    return this.#keys.get(connection) ?? connectionKey(connection);
  }

  /**
   * The system that a connection reaches now, else the recorded one. For every entry that is not
   * abandoned, that is the system that its object is on.
   */
  targetOf(key: string): StoredTarget | undefined {
    return this.#targets.get(key) ?? this.setup.inventory.targetOf(key);
  }

  /** Whether a connection reaches this recorded system. Undefined if that cannot be told. */
  reaches(key: string, recorded: RecordedTarget): boolean | undefined {
    const recognizer = this.#recognizers.get(key);
    if (!recognizer) return this.targetOf(key)?.id === recorded.id;
    const proven = this.#recognized.get(key)?.id === recorded.id;
    return recognizer.matches(recorded) ?? (proven || undefined);
  }

  /** The same for all verified connections that reach one system. */
  systemOf(connection: Connection): string {
    return `${kindOfConnection(connection)} ${this.#targets.get(this.keyOf(connection))?.id}`;
  }

  /** The connection of this class for a task whose `connection` option is `name`. */
  resolve<C extends Connection>(Class: ConnectionClass<C>, name: string | undefined): C {
    let byName = this.#resolved.get(Class);
    if (!byName) this.#resolved.set(Class, (byName = new Map<string | undefined, Connection>()));
    let connection = byName.get(name);
    if (!connection) {
      const chosen = this.#choose(Class, name);
      connection = isWaitingConnection(chosen) ? this.waiting.get(chosen) : chosen;
      // One that waits may be made again.
      if (connection === chosen) byName.set(name, connection);
      this.#keys.set(connection, connectionKey(connection));
      this.setup.pool?.register(connection);
    }
    return connection as C;
  }

  /** Closes the connection with this key, and has its target asked again, as after a restart. */
  async reset(key: string): Promise<void> {
    for (const known of [this.#targets, this.#recognizers, this.#recognized]) known.delete(key);
    for (const [connection, own] of this.#keys) {
      if (own !== key) continue;
      this.#checks.delete(connection);
      this.#keys.delete(connection);
      await this.#close(connection, key);
    }
  }

  #choose(Class: ConnectionClass, name: string | undefined): Connection | WaitingConnection {
    const kind = connectionKind(Class);
    const byName = this.#declared.get(kind);
    const chosen = byName?.get(name) ?? byName?.get(undefined);
    if (chosen) return chosen;
    // A default connection could reach this very machine, or the production account.
    if (byName) {
      const [example] = byName.keys();
      throw new TrueupError(
        'NO_CONNECTION',
        `Every ${kind} connection of the stack has a name, and this task chooses none of them.`,
        {
          hint: `Add it with { connection: '${example}' }, or declare a connection without a name.`,
        },
      );
    }
    if (Class.length > 0) {
      throw new TrueupError(
        'NO_CONNECTION',
        `The stack has no ${kind} connection, and there is no default one.`,
        {
          hint: `Write new Stack(name, { connections: [new ${Class.name}(…)] }).`,
        },
      );
    }
    const fallback = this.#defaults.get(kind) ?? new Class();
    this.#defaults.set(kind, fallback);
    return fallback;
  }

  isVerified(connection: Connection): boolean {
    return this.#targets.has(this.keyOf(connection));
  }

  /** Asks for a connection's target, once, and refuses all but the recorded one. Gives its ID. */
  verify(connection: Connection): Promise<string> {
    let check = this.#checks.get(connection);
    if (!check) this.#checks.set(connection, (check = this.#verify(connection)));
    return check;
  }

  async #verify(connection: Connection): Promise<string> {
    const { inventory, accepted, notify } = this.setup;
    const key = this.keyOf(connection);
    const recorded = inventory.targetOf(key);
    const asked = await this.#ask(connection, key, this.#asking.signal);
    const target = this.#underKnownId(key, asked);
    const isRecorded = this.#recognizers.has(key)
      ? this.#recognized.get(key) === recorded
      : recorded?.id === target.id;
    const onOldTarget = recorded && !isRecorded ? this.#entriesOn(key) : [];
    if (recorded && onOldTarget.some(({ released }) => !released)) {
      const [before, now] = [recorded, target].map(({ id, label }) =>
        recorded.label === target.label ? `${label} [${id}]` : label,
      );
      const other = before === now ? 'another system at ' : '';
      if (!accepted.includes(key) && !recorded.mayMove) {
        throw new TrueupError(
          'WRONG_TARGET',
          `The connection ${key} reaches ${other}${now}, but this stack was applied to ${before}.`,
          {
            hint: `${accepted.length > 0 ? `Only ${accepted.join(', ')} may move. ` : ''}Point it back. If the move is meant, pass --accept-target ${key} (acceptTarget): the objects on the old target are then forgotten, not deleted.`,
          },
        );
      }
      notify(
        `The connection ${key} moves from ${before} to ${now}. What was recorded there is forgotten, not deleted.`,
      );
    }
    // An object of the same name on the new system is not the one that this stack created.
    for (const { slot } of onOldTarget) inventory.abandon(slot);
    this.#targets.set(key, target);
    return target.id;
  }

  #entriesOn(key: string): InventoryEntry[] {
    return this.setup.inventory.entries.filter((entry) => entry.uses?.includes(key));
  }

  /** Addresses hold the ID, so a system keeps the one that the inventory or this run has for it. */
  #underKnownId(key: string, target: StoredTarget): StoredTarget {
    const recognizer = this.#recognizers.get(key);
    if (!recognizer) return target;
    const isSame = ([other, one]: [string, StoredTarget]): boolean =>
      kindOfKey(other) === kindOfKey(key) && recognizer.matches(one) === true;
    const known = this.#recognized.get(key) ?? [...this.#targets].find(isSame)?.[1];
    return {
      ...target,
      id: known?.id ?? target.id,
      traits: { ...known?.traits, ...recognizer.traits },
    };
  }

  /** Looks for the system among the recorded ones of its kind, the connection's own first. */
  async #recognize(key: string, recognizer: TargetRecognizer): Promise<void> {
    const { inventory } = this.setup;
    for (const other of new Set([key, ...inventory.connections])) {
      const recorded = inventory.targetOf(other);
      if (!recorded || kindOfKey(other) !== kindOfKey(key)) continue;
      if (!(recognizer.matches(recorded) ?? (await recognizer.holdsAny(this.#entriesOn(other)))))
        continue;
      this.#recognized.set(key, recorded);
      break;
    }
    this.#recognizers.set(key, recognizer);
  }

  async #ask(connection: Connection, key: string, signal: AbortSignal): Promise<StoredTarget> {
    try {
      const { id, label } = await abortable(Promise.resolve(connection.target(signal)), signal);
      if (typeof id !== 'string' || typeof label !== 'string')
        throw new Error('its target() must return { id, label }, both as text');
      const recognizing = connection[RECOGNIZE_TARGET]?.(this.#entriesOn(key), signal);
      if (recognizing)
        await abortable(
          recognizing.then((one) => this.#recognize(key, one)),
          signal,
        );
      return { id, label };
    } catch (cause) {
      if (connection.classify?.(cause) === 'retry')
        queueMicrotask(() => this.#checks.delete(connection));
      if (cause instanceof TrueupError) throw cause;
      throw new TrueupError(
        'CONNECTION_FAILED',
        `The connection ${key} failed: ${messageOf(cause)}`,
        { cause },
      );
    }
  }

  /** Closes them side by side. A failure to close is only a notice, since the run's work is done. */
  async close(): Promise<void> {
    this.#stopListening();
    this.#asking.abort(new TrueupError('CANCELLED', 'The run has ended.'));
    await Promise.all(Array.from(this.#keys, ([connection, key]) => this.#close(connection, key)));
  }

  async #close(connection: Connection, key: string): Promise<void> {
    try {
      if (connection.close) await withTimeout(connection.close(), CLEANUP_TIMEOUT);
    } catch (error) {
      this.setup.notify(`The connection ${key} did not close: ${messageOf(error)}`);
    }
  }
}
