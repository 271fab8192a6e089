import { INSPECT, KIND, kindOf } from '../../core/brands.js';
import { TrueupError } from '../../core/errors.js';
import { isObject, isPlainObject, type Data } from '../../core/objects.js';
import { checkOptionNames } from '../../core/options.js';
import type { Trace } from '../../core/site.js';
import { isOutput, type Output } from '../../values/output.js';
import { checkConnectionName } from '../base-classes.js';
import { connectionKind, type Connection, type ConnectionClass } from './connection.js';
import {
  checkOptionValues,
  listOf,
  type ConnectionHandle,
  type Dependencies,
} from '../task-options.js';

/** The third argument of `stack.connect`. */
export interface ConnectOptions {
  /** What has to be applied, and ready, before the connection is made. */
  readonly after?: Dependencies;
}

type Deferrable<V> =
  | V
  | Output<NonNullable<V>>
  | (V extends (...args: never[]) => unknown
      ? never
      : V extends object
        ? { readonly [K in keyof V]: Deferrable<V[K]> }
        : never);

/** The options of a connection class, with an output or a secret in place of any but `name`. */
export type ConnectionProps<O> = {
  readonly [K in keyof O]: K extends 'name' ? O[K] : Deferrable<O[K]>;
} & { readonly name?: string };

/** Whether plain data holds an output. An instance, such as an HTTP agent, is not looked into. */
export function holdsOutput(value: unknown, depth = 32): boolean {
  if (isOutput(value)) return true;
  if (depth === 0 || kindOf(value) || !(Array.isArray(value) || isPlainObject(value))) return false;
  return Object.values(value).some((part) => holdsOutput(part, depth - 1));
}

/** A connection that a run makes, once its options are known and `after` is ready. */
export class WaitingConnection implements ConnectionHandle {
  readonly kind: string;
  /** As `connectionKey` gives it. */
  readonly key: string;
  readonly #options: Data;

  constructor(
    readonly Class: ConnectionClass,
    readonly name: string,
    options: Data,
    readonly after: ConnectOptions['after'],
    readonly trace: Trace,
  ) {
    this.kind = connectionKind(Class);
    this.key = `${this.kind}@${name}`;
    this.#options = { ...options };
  }

  get [KIND](): 'waitingConnection' {
    return 'waitingConnection';
  }

  /** As they were declared. They may hold credentials, so they are no property. */
  options(): Data {
    return this.#options;
  }

  /** The options that a run has to work out. */
  deferredOptions(): Data {
    return Object.fromEntries(Object.entries(this.#options).filter(([, one]) => holdsOutput(one)));
  }

  [INSPECT](): string {
    return `<connection ${this.key}>`;
  }
}

export const isWaitingConnection = (value: unknown): value is WaitingConnection =>
  kindOf(value) === 'waitingConnection';

/** What `stack.connect` adds. A connection with nothing to wait for is made at once. */
export function declareConnection(
  Class: ConnectionClass,
  options: unknown,
  connectOptions: ConnectOptions,
  trace: Trace,
): Connection | WaitingConnection {
  const invalid = (detail: string, hint: string): TrueupError =>
    new TrueupError('INVALID_OPTION', detail, { hint });
  if (typeof Class !== 'function' || kindOf(Class.prototype) !== 'connection' || !isObject(options))
    throw invalid(
      'stack.connect takes a connection class, and then its options.',
      "Write stack.connect(Host, { name: 'web' }), without new.",
    );
  checkOptionNames('stack.connect', connectOptions, ['after']);
  const { after } = connectOptions;
  checkOptionValues({ after });
  if (listOf(after).length === 0 && !Object.values(options).some((one) => holdsOutput(one)))
    return new Class(options as never);
  const { name } = options;
  if (typeof name !== 'string')
    throw invalid(
      'A connection that waits needs a name, as plain text, since its tasks have to be known before it is made.',
      "Give it { name: 'db' }, and give its tasks what connect returns as their connection option.",
    );
  checkConnectionName(name);
  return new WaitingConnection(Class, name, options, after, trace);
}
