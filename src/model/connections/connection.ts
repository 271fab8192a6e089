import { KIND } from '../../core/brands.js';
import type { Data } from '../../core/objects.js';
import { CONNECTION_OPTIONS, type Connection, type ConnectionClass } from '../base-classes.js';

export { Connection, type ConnectionClass, type ErrorClass, type Target } from '../base-classes.js';

/** What a connection's class passed on to this one's constructor. */
export const optionsOfConnection = (connection: Connection): Data =>
  (connection as unknown as { [CONNECTION_OPTIONS]: () => Data })[CONNECTION_OPTIONS]();

/** A subclass that names no kind of its own has that of the class that extends `Connection`. */
export function connectionKind(Class: ConnectionClass): string {
  if (Class.kind !== undefined) return Class.kind;
  const parent = Object.getPrototypeOf(Class) as ConnectionClass;
  return Object.hasOwn(parent.prototype as object, KIND) ? Class.name : connectionKind(parent);
}

export const kindOfConnection = (connection: Connection): string =>
  connectionKind(connection.constructor as ConnectionClass);

/** `host`, or `host@backup` for a named one. */
export const connectionKey = (connection: Connection): string =>
  kindOfConnection(connection) + (connection.name === undefined ? '' : `@${connection.name}`);

export const kindOfKey = (key: string): string | undefined => key.split('@')[0];

/** The key of the options as a stack file declared them, in which secrets are still marked. */
export const DECLARED_OPTIONS = Symbol.for('trueup.declaredOptions');
