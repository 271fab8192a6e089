import type {} from 'reflect-metadata';
import { TrueupError } from './errors.js';
import type { Constructor, Field, FieldTable, NamedField } from './field-types.js';
import { lazyPackage } from './lazy.js';
import type { Data } from './objects.js';
import { suggest } from './text.js';

// `require` loads this package several times faster than `import`.
lazyPackage('reflect-metadata')();

// Standard decorators get a `context.metadata` only if this symbol exists.
(Symbol as { metadata?: symbol }).metadata ??= Symbol.for('Symbol.metadata');

const FIELDS = 'trueup:fields';
const TYPE = 'trueup:type';
const tables = new WeakMap<object, FieldTable>();

const fieldsOn = (holder: object): Map<string, Field> | undefined =>
  Reflect.getOwnMetadata(FIELDS, holder) as Map<string, Field> | undefined;

/** `holder` is the class under legacy decorators, and its metadata object under standard ones. */
export function declareField(holder: object, name: string, field: Field): void {
  Reflect.defineMetadata(FIELDS, (fieldsOn(holder) ?? new Map()).set(name, field), holder);
  tables.delete(holder);
}

export const declareTypeName = (Class: Constructor, name: string): void =>
  Reflect.defineMetadata(TYPE, name, Class);

/** The name given to `@task`, if any. A subclass does not inherit it. */
export const ownTypeName = (Class: Constructor): string | undefined =>
  Reflect.getOwnMetadata(TYPE, Class) as string | undefined;

/** The fields of a class, inherited ones first. */
export function tableOf(Class: Constructor): FieldTable {
  let table = tables.get(Class);
  if (!table) {
    const make = Class as unknown as new () => Data;
    table = makeTable(Class.name, collect(Class), () => new make());
    tables.set(Class, table);
  }
  return table;
}

function collect(Class: unknown): Map<string, Field> {
  if (typeof Class !== 'function') return new Map();
  const metadata = Object.hasOwn(Class, Symbol.metadata) ? Class[Symbol.metadata] : null;
  return new Map([
    ...collect(Object.getPrototypeOf(Class)),
    ...((metadata && fieldsOn(metadata)) ?? []),
    ...(fieldsOn(Class) ?? []),
  ]);
}

export function makeTable(
  owner: string,
  declared: ReadonlyMap<string, Field>,
  makeDefaults: () => Data = () => ({}),
): FieldTable {
  const fields = [...declared].map(([name, field]): NamedField => ({ name, ...field }));
  for (const { name, writeOnly } of fields) {
    if (typeof writeOnly !== 'string' || (writeOnly !== name && declared.has(writeOnly))) continue;
    throw new TrueupError(
      'INVALID_DEFINITION',
      `${owner}.${name} is writeOnly, to be sent when ${writeOnly} changes, but that is not another of its fields.`,
      {
        hint: suggest(
          writeOnly,
          [...declared.keys()].filter((other) => other !== name),
        ),
      },
    );
  }
  let defaults: Data | undefined;
  return {
    fields,
    byName: new Map(fields.map((field) => [field.name, field])),
    defaults: () => (defaults ??= makeDefaults()),
  };
}
