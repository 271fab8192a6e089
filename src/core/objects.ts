export type Data = Record<string, unknown>;

export const isNil = (value: unknown): value is null | undefined =>
  value === undefined || value === null;

export const isObject = (value: unknown): value is Data =>
  typeof value === 'object' && value !== null;

declare const PLAIN: unique symbol;

/** The brand only keeps the compiler from concluding that every other object is impossible. */
export function isPlainObject(value: unknown): value is Data & { readonly [PLAIN]: true } {
  if (!isObject(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Reads a key as data: what every object inherits, such as `constructor`, does not count. */
export function getKey(source: object, key: string): unknown {
  const value = (source as Data)[key];
  if (value === undefined) return undefined;
  return key in Object.prototype && !Object.hasOwn(source, key) ? undefined : value;
}

/** Writes a key as data, `__proto__` included. */
export function setKey(target: object, key: string, value: unknown): void {
  if (key !== '__proto__') (target as Data)[key] = value;
  else {
    const descriptor = { value, enumerable: true, writable: true, configurable: true };
    Object.defineProperty(target, key, descriptor);
  }
}

/** Sets a property that is not enumerable, so that copying, comparing and printing skip it. */
export function hide(target: object, key: symbol | string, value: unknown): void {
  Object.defineProperty(target, key, { value, writable: true, configurable: true });
}

/** Orders by UTF-16 code unit, so that the result does not depend on the locale. */
export const byText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

/** Adds `value` to the list under `key`. */
export function addTo<K, V>(index: Map<K, V[]>, key: K, value: V): void {
  const list = index.get(key);
  if (list) list.push(value);
  else index.set(key, [value]);
}
