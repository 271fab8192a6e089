import type { KIND } from '../core/brands.js';
import type { Absent } from '../core/markers.js';
import type { Output } from '../values/output.js';
import type { Resource } from '../values/resource.js';

declare const DEFAULT: unique symbol;

/** Marks a field that has an initialiser, so that its prop may be left out. */
export type Default<T> = T & { readonly [DEFAULT]?: true };

declare const ACCEPTS: unique symbol;

/** A field that is read as `T`, and whose prop may also be an `Other`. */
export type Accepting<T, Other> = T & { readonly [ACCEPTS]?: Other };

type Accepted<V> = V extends { readonly [ACCEPTS]?: infer Other }
  ? typeof ACCEPTS extends keyof V
    ? Literal<Other>
    : never
  : never;

/** Data of an interface or class type, which no index signature admits. */
type Named = object & { readonly [KIND]?: never; readonly [Symbol.iterator]?: never };

type AnyTask = { readonly [KIND]: 'task' };
type Method = (...args: never[]) => unknown;
type Atom = string | number | boolean | bigint | Date | RegExp | URL | Uint8Array;

type DataKeys<T> = {
  [K in keyof T]-?: K extends string
    ? NonNullable<T[K]> extends Method
      ? Untyped<T, K>
      : K
    : never;
}[keyof T];
type Untyped<T, K extends keyof T> = unknown extends T[K] ? K : never;

/** The names of a task's fields. */
export type FieldName<T> = Exclude<DataKeys<T>, 'name'> & keyof T & string;

type RequiredKeys<T, Keys extends keyof T> = {
  [K in Keys]-?: undefined extends T[K] ? never : typeof DEFAULT extends keyof T[K] ? never : K;
}[Keys];

type Members<T, Keys extends keyof T> = {
  readonly [K in RequiredKeys<T, Keys>]: Input<T[K]>;
} & { readonly [K in Exclude<Keys, RequiredKeys<T, Keys>>]?: Optional<T[K]> };

type Literal<V> = V extends Resource
  ? Resource | string | Uint8Array
  : V extends AnyTask | Atom | { compareWithId(): unknown }
    ? V
    : V extends readonly (infer Item)[]
      ? readonly Input<Item>[]
      : V extends ReadonlySet<infer Item>
        ? ReadonlySet<Input<Item>>
        : V extends ReadonlyMap<infer Key, infer Item>
          ? ReadonlyMap<Key, Optional<Item>>
          : string extends keyof V
            ? | { readonly [key: string]: Optional<V[keyof V]> }
              | (unknown extends V[keyof V] ? Named : never)
            : V extends object
              ? Members<V, DataKeys<V> & keyof V>
              : V;

/** A value of type `V`, with an output or a secret in place of all or any part of it. */
export type Input<V> = unknown extends V
  ? unknown
  : Literal<V> | Accepted<V> | Output<Literal<NonNullable<V>>>;

type Optional<V> = Input<V> | Absent | null | undefined;

/** What `Class.of` and `stack.add` take for a task's fields. */
export type Props<T> = [FieldName<T>] extends [never]
  ? Record<string, never>
  : Members<T, FieldName<T>>;

/** `[props]`, which may be left out if no field is required. */
export type PropsArgument<T> = [RequiredKeys<T, FieldName<T>>] extends [never]
  ? [props?: Props<T>]
  : [props: Props<T>];

type Observed<V> = unknown extends V
  ? unknown
  : V extends AnyTask
    ? string
    : V extends Resource
      ? Resource | string | Uint8Array
      : V extends Atom | ReadonlySet<unknown> | ReadonlyMap<unknown, unknown>
        ? V
        : V extends readonly (infer Item)[]
          ? Observed<Item>[]
          : string extends keyof V
            ? Record<string, Observed<V[keyof V]>>
            : V extends object
              ? { -readonly [K in keyof V]?: Observed<V[K]> | undefined }
              : V;

/** An object as it exists: plain, deeply partial data, with references as ID strings. */
export type Found<T> = { [K in FieldName<T>]?: Observed<T[K]> | undefined };
