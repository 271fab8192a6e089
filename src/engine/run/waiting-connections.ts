import { isDeepStrictEqual } from 'node:util';
import { TrueupError } from '../../core/errors.js';
import type { Data } from '../../core/objects.js';
import type { Connection } from '../../model/connections/connection.js';
import type { WaitingConnection } from '../../model/connections/waiting-connection.js';

/** Why a connection has not been made. */
export interface Wait {
  /** A clause, such as `the connection postgres@db waits for host.Service/postgresql`. */
  readonly reason: string;
  /** The keys of the replaced tasks that may take along what the connection reaches. */
  readonly lostWith: readonly string[];
}

/** For each connection that waits, the one that was last made, and with which options. */
export type MadeConnections = WeakMap<WaitingConnection, readonly [Connection, Data]>;

/** Which of a stack's waiting connections a run has made so far. */
export class WaitingConnections {
  /** By name. A connection is in one of the two. */
  readonly #waits = new Map<string | undefined, Wait>();
  readonly #open = new Map<string, Connection>();

  constructor(
    declared: readonly WaitingConnection[],
    private readonly made: MadeConnections = new WeakMap(),
  ) {
    for (const one of declared) this.hold(one, 'is not made in this run');
  }

  /** Why the connection of this name has not been made. Undefined if it has, or does not wait. */
  waitOf(name: string | undefined): Wait | undefined {
    return this.#waits.get(name);
  }

  /** `why` completes "the connection …". */
  hold({ name, key }: WaitingConnection, why: string, lostWith: readonly string[] = []): Wait {
    const wait = { reason: `the connection ${key} ${why}`, lostWith };
    this.#open.delete(name);
    this.#waits.set(name, wait);
    return wait;
  }

  /** With the same options as before it is the same instance, so that a watch keeps its feed. */
  open(declared: WaitingConnection, options: Data): Connection {
    const [last, before] = this.made.get(declared) ?? [];
    const connection =
      last && isDeepStrictEqual(before, options) ? last : new declared.Class(options as never);
    if (connection.name !== declared.name)
      throw new Error('its constructor does not pass its name on, as in super(options)');
    this.made.set(declared, [connection, options]);
    this.#waits.delete(declared.name);
    this.#open.set(declared.name, connection);
    return connection;
  }

  /** Throws `UNKNOWN_VALUE` until it is made, which the hooks that a plan calls may let through. */
  get({ name }: WaitingConnection): Connection {
    const connection = this.#open.get(name);
    if (connection) return connection;
    throw new TrueupError('UNKNOWN_VALUE', `It cannot be read yet: ${this.waitOf(name)?.reason}.`);
  }
}
