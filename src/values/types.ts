import { KIND } from '../core/brands.js';
import { nanoseconds } from '../core/duration.js';
import { TrueupError } from '../core/errors.js';
import { makeTable, tableOf } from '../core/field-table.js';
import type { Constructor, FieldType, ScalarType } from '../core/field-types.js';
import { checkOptionNames } from '../core/options.js';
import { nearest } from '../core/text.js';
import { toField, type FieldSpec } from './field.js';
import { canonicalFileMode, refuseDecimalMode } from './file-mode.js';
import { canonicalCidr, canonicalDnsName } from './network.js';
import { canonicalQuantity } from './quantity.js';
import { refusal } from './refusal.js';

const TYPE = { [KIND]: 'type' } as const;

function scalar<C>(name: string, canonical: (value: unknown) => C): ScalarType<C> {
  return { ...TYPE, kind: 'scalar', name, canonical };
}

function primitive<C>(
  name: string,
  expected: string,
  is: (value: unknown) => boolean,
): ScalarType<C> {
  return scalar(name, (value) => {
    if (is(value)) return value as C;
    throw refusal(`must be ${expected}`);
  });
}

function canonicalDuration(value: unknown): string {
  const length = typeof value === 'string' ? nanoseconds(value) : undefined;
  if (length === undefined) throw refusal('must be a duration, such as 90s, 1h30m or 7d');
  return `${length}ns`;
}

function oneOf<const V extends string | number | boolean>(values: readonly V[]): ScalarType<V> {
  const type = scalar('enum', (value) => {
    if (values.includes(value as V)) return value as V;
    const match = typeof value === 'string' ? nearest(value, values.map(String)) : undefined;
    const near = match === undefined ? '' : ` (did you mean ${match}?)`;
    throw refusal(`must be one of ${values.map((v) => JSON.stringify(v)).join(', ')}${near}`);
  });
  return { ...type, choices: values };
}

function keyed(
  key: string | readonly string[],
  of: FieldSpec,
  options: { merge?: boolean } = {},
): FieldType {
  checkOptionNames('t.keyed', options, ['merge']);
  const item = toField(of, 'The item of t.keyed');
  const merge = options.merge ?? false;
  return { ...TYPE, kind: 'keyed', name: 'keyed', key: [key].flat(), of: item, merge };
}

function map(
  of: FieldSpec,
  options: { merge?: boolean; ignore?: readonly (string | RegExp)[] } = {},
): FieldType {
  checkOptionNames('t.map', options, ['merge', 'ignore']);
  const { merge = false, ignore = [] } = options;
  const rules = [ignore].flat();
  const ignores = (key: string): boolean =>
    rules.some((rule) => (typeof rule === 'string' ? rule === key : key.search(rule) >= 0));
  const value = toField(of, 'The value of t.map');
  return { ...TYPE, kind: 'map', name: 'map', of: value, merge, open: false, ignores };
}

function object(shape: Readonly<Record<string, FieldSpec>> | (() => Constructor)): FieldType {
  const base = { ...TYPE, kind: 'object', name: 'object' } as const;
  if (typeof shape === 'function') {
    const target = deferred('t.object', shape);
    return { ...base, table: () => tableOf(target()) };
  }
  const members = Object.entries(shape).map(
    ([name, spec]) => [name, toField(spec, `${name} in t.object`)] as const,
  );
  const table = makeTable('t.object', new Map(members));
  return { ...base, table: () => table };
}

/** Classes are named through a function so that they may be declared later, or be recursive. */
function deferred(owner: string, target: () => Constructor): () => Constructor {
  const isClass = (value: unknown): boolean =>
    Object.getOwnPropertyDescriptor(value, 'prototype')?.writable === false;
  if (typeof target === 'function' && !isClass(target)) return target;
  throw new TrueupError('INVALID_DEFINITION', `${owner} takes a function that returns a class.`, {
    hint: `Write ${owner}(() => Class).`,
  });
}

/** Field types. Each validates what is declared, and says when two values mean the same. */
export const t = {
  /** Text, compared exactly. */
  string: primitive<string>('string', 'a string', (value) => typeof value === 'string'),
  /** A finite number. */
  number: primitive<number>('number', 'a finite number', Number.isFinite),
  /** A whole number below 2^53. */
  integer: primitive<number>('integer', 'a whole number below 2^53', Number.isSafeInteger),
  /** True or false. */
  boolean: primitive<boolean>('boolean', 'true or false', (value) => typeof value === 'boolean'),
  /** One of the given values. */
  enum: oneOf,
  /** Content: a resource, a string or a buffer. A hook always sees a `Resource`. */
  resource: { ...TYPE, kind: 'resource', name: 'resource' } as FieldType,
  /** Another task, compared by its ID. `find` returns that ID. */
  ref: (target: () => Constructor): FieldType => ({
    ...TYPE,
    kind: 'ref',
    name: 'ref',
    target: deferred('t.ref', target),
  }),
  /** Items compared by position. */
  list: (of: FieldSpec): FieldType => ({
    ...TYPE,
    kind: 'list',
    name: 'list',
    of: toField(of, 'The item of t.list'),
  }),
  /** Items paired one to one, in any order. */
  set: (of: FieldSpec): FieldType => ({
    ...TYPE,
    kind: 'set',
    name: 'set',
    of: toField(of, 'The item of t.set'),
  }),
  /** Objects paired by one or more of their fields. With `merge`, foreign items are left alone. */
  keyed,
  /** Entries by key. With `merge`, foreign entries are left alone; `ignore`d keys never count. */
  map,
  /** Named fields, given in place or by a class with `@field`s. */
  object,
  /** A whole JSON document, as text or data. Key order and white space do not count. */
  json: { ...TYPE, kind: 'json', name: 'json' } as FieldType,
  /** JSON in which keys that are not declared do not count. */
  partialJson: { ...TYPE, kind: 'partialJson', name: 'partialJson' } as FieldType,
  /** A Kubernetes quantity, compared exactly: `0.5` is `500m`. */
  quantity: scalar('quantity', canonicalQuantity),
  /** A length of time: `24h` is `1440m`. */
  duration: scalar('duration', canonicalDuration),
  /** An IPv4 or IPv6 block, however it is spelt. */
  cidr: scalar('cidr', canonicalCidr),
  /** A DNS name. Case and the final dot do not count. */
  dnsName: scalar('dnsName', canonicalDnsName),
  /** Unix permissions. The canonical form is four octal digits. */
  fileMode: {
    ...scalar('fileMode', canonicalFileMode),
    check: refuseDecimalMode,
    showCanonical: true,
  } as ScalarType<string>,
  /**
   * Your own type. Values are equal if their canonical forms are; throw to refuse one. Set
   * `neverSecret` if no valid value can be a secret, as with an address: `explain` then shows it.
   * `fromText` spells a `randomPassword()` in the type, if its values are encoded.
   */
  custom: <V, C>(type: {
    name: string;
    canonical: (value: V) => C;
    neverSecret?: boolean;
    fromText?: (text: string) => V;
  }): ScalarType<C> => {
    checkOptionNames('t.custom', type, ['name', 'canonical', 'neverSecret', 'fromText']);
    if (typeof type.name !== 'string' || typeof type.canonical !== 'function') {
      throw new TrueupError(
        'INVALID_DEFINITION',
        't.custom needs a name and a canonical function.',
      );
    }
    const own = {
      custom: true,
      neverSecret: type.neverSecret === true,
      ...(type.fromText && { fromText: type.fromText }),
    };
    return { ...scalar(type.name, (value) => type.canonical(value as V)), ...own };
  },
} as const;
