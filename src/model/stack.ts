import { KIND, kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import { captureTrace, formatSite, siteOf, sitesOf, type Site, type Trace } from '../core/site.js';
import type { InventoryStore } from '../core/store.js';
import { connectionKey, type Connection, type ConnectionClass } from './connections/connection.js';
import { checkPolicies, type Policy } from './policy.js';
import type { Declaration } from './scopes/declaration.js';
import { Registry } from './scopes/registry.js';
import { Scope } from './scopes/scope.js';
import type { NamedOutput } from './stack-output.js';
import type { ConnectionHandle } from './task-options.js';
import type { Task } from './task.js';
import {
  declareConnection,
  isWaitingConnection,
  type ConnectionProps,
  type ConnectOptions,
  type WaitingConnection,
} from './connections/waiting-connection.js';

export { keyFor, type Declaration } from './scopes/declaration.js';

/** The options of a `Stack`. */
export interface StackOptions {
  /** At most one without a name for each kind. With none of a kind, its defaults apply. */
  readonly connections?: readonly Connection[];
  /** The default is `.trueup/` in the project that declares the stack. */
  readonly inventory?: InventoryStore;
  /** Rules that every plan of the stack has to meet. */
  readonly policies?: readonly Policy[];
}

/** Tasks that are planned, applied and pruned together. It is the outermost scope. A run never changes it. */
export class Stack extends Scope {
  /** Those that wait on tasks are not among them, since only a run makes those. */
  readonly connections: readonly Connection[];
  /** @internal */
  readonly waitingConnections: WaitingConnection[] = [];
  readonly inventory: InventoryStore | undefined;
  /** @internal */
  readonly policies: readonly Policy[];
  readonly #registry: Registry;
  readonly #trace: Trace;
  /** Where `connect` was called. */
  readonly #connectedAt = new Map<ConnectionHandle, Trace>();

  constructor(name: string, options: StackOptions = {}) {
    if (typeof name !== 'string' || !/^[A-Za-z0-9][\w.-]{0,62}$/.test(name)) {
      throw new TrueupError('INVALID_OPTION', `${JSON.stringify(name)} cannot name a stack.`, {
        hint: 'Use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit.',
      });
    }
    checkOptionNames('new Stack', options, ['connections', 'inventory', 'policies']);
    const { connections = [], inventory } = options;
    checkConnections(connections);
    if (inventory !== undefined && typeof inventory.swapLock !== 'function') {
      throw new TrueupError('INVALID_OPTION', 'inventory takes a store.', {
        hint: "Write { inventory: new LocalInventory('path/to/folder') }.",
      });
    }
    const registry = new Registry();
    for (const one of connections) registry.addConnection(one);
    super(name, registry, registry.root);
    this.#registry = registry;
    this.connections = [...connections];
    this.inventory = inventory;
    this.policies = checkPolicies(options.policies);
    this.#trace = captureTrace(new.target as unknown as () => void, 10);
  }

  override get [KIND](): 'stack' {
    return 'stack';
  }

  /** In the order they were added, from all scopes. Declarations that merge are one task. */
  get tasks(): Task[] {
    return this.declarations.map(({ task }) => task);
  }

  /**
   * Adds a connection, and returns what the `connection` option of a task or a scope takes. If its
   * options hold outputs, or with `after`, a run makes it once they are known and `after` is ready.
   */
  connect<C extends ConnectionClass>(
    Class: C,
    options: ConnectionProps<NonNullable<ConstructorParameters<C>[0]>>,
    connectOptions: ConnectOptions = {},
  ): ConnectionHandle {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- only marks a stack frame
    const trace = captureTrace(this.connect);
    try {
      const connection = declareConnection(Class, options, connectOptions, trace);
      this.#refuseNamesake(connection);
      if (isWaitingConnection(connection)) this.waitingConnections.push(connection);
      else (this.connections as Connection[]).push(connection);
      this.#registry.addConnection(connection);
      this.#connectedAt.set(connection, trace);
      return connection;
    } catch (error) {
      if (!(error instanceof TrueupError)) throw error;
      throw new TrueupError(error.code, error.detail, { hint: error.hint, site: siteOf(trace) });
    }
  }

  /** @internal In the order they were named. */
  get outputs(): NamedOutput[] {
    return [...this.#registry.outputs.values()];
  }

  /** @internal */
  get declarations(): Declaration[] {
    return this.#registry.declarations;
  }

  /** @internal The key of a task that was added, or of one that was declared alike. */
  keyOf(task: Task): string | undefined {
    return this.#registry.keyOf(task);
  }

  /** @internal The calls that led to `new Stack`, innermost first. */
  get sites(): Site[] {
    return sitesOf(this.#trace);
  }

  /** A task chooses a connection by name, so one that waits shares its name with no other kind. */
  #refuseNamesake(added: Connection | WaitingConnection): void {
    const other = [...this.connections, ...this.waitingConnections].find(
      (one) =>
        one.name === added.name &&
        (isWaitingConnection(one) ||
          isWaitingConnection(added) ||
          connectionKey(one) === connectionKey(added)),
    );
    if (!other) return;
    const key = isWaitingConnection(other) ? other.key : connectionKey(other);
    const site = siteOf(this.#connectedAt.get(other) ?? this.#trace);
    throw new TrueupError(
      'INVALID_OPTION',
      `The stack already has the connection ${key}${site ? `, from ${formatSite(site)}` : ''}.`,
      { hint: 'Give each a name of its own.' },
    );
  }
}

function checkConnections(connections: readonly Connection[]): void {
  if (!Array.isArray(connections) || connections.some((one) => kindOf(one) !== 'connection')) {
    throw new TrueupError('INVALID_OPTION', 'connections takes an array of connections.', {
      hint: "Write { connections: [new Host({ root }), new Host({ name: 'backup', root })] }.",
    });
  }
  const seen = new Set<string>();
  const repeated = connections.map(connectionKey).find((key) => seen.has(key) || !seen.add(key));
  if (repeated === undefined) return;
  throw new TrueupError('INVALID_OPTION', `The connection ${repeated} is declared twice.`, {
    hint: 'Give each a name of its own.',
  });
}

export const isStack = (value: unknown): value is Stack => kindOf(value) === 'stack';
