import { createRequire } from 'node:module';
import { basename } from 'node:path';
import type { TransformationType, TransformFnParams } from 'class-transformer';
import type { MetadataStorage } from 'class-transformer/types/MetadataStorage.js';
import { kindOf } from '../core/brands.js';
import { makeTable } from '../core/field-table.js';
import type { Constructor, Field, FieldTable, NamedField } from '../core/field-types.js';
import { lazyPackage } from '../core/lazy.js';
import { getKey, isObject, type Data } from '../core/objects.js';
import { assemble, fits, isContainer, partsOf } from '../values/containers.js';
import { concrete } from '../values/untyped.js';

const classTransformer = lazyPackage<typeof import('class-transformer')>('class-transformer');

/** What a field's class-transformer decorators do in one direction. */
export interface Conversion {
  /** By `@Exclude`, which counts only on a task's own fields. */
  readonly excluded: boolean;
  /** All of its `@Transform` functions, as one. `obj` is the object that holds the value. */
  readonly transform?: (value: unknown, obj: Data) => unknown;
}

/** How a field appears in a stack file. */
export interface FieldMapping {
  readonly field: NamedField;
  /** The name given to `@Expose`, or else the field's own. */
  readonly key: string;
  readonly toClass: Conversion;
  readonly toPlain: Conversion;
}

const UNCHANGED: Conversion = { excluded: false };
const mappings = new WeakMap<FieldTable, readonly FieldMapping[]>();
const fileTables = new WeakMap<FieldTable, FieldTable>();

/** One for each field of the table, in its order. */
export function mappingsOf(table: FieldTable): readonly FieldMapping[] {
  let found = mappings.get(table);
  if (!found) mappings.set(table, (found = readDecorators(table)));
  return found;
}

/** The key in a stack file of the field called `name`. */
export const keyOf = (table: FieldTable, name: string): string =>
  mappingsOf(table).find(({ field }) => field.name === name)?.key ?? name;

/**
 * The metadata of every loaded copy of class-transformer. Each copy sees only its own decorators,
 * and a task's author may have another copy than ours. No copy exports its metadata from its index,
 * but Node resolves the package to its CommonJS build, so each copy is in the module cache.
 */
function loadedStorages(): MetadataStorage[] {
  return Object.values(createRequire(import.meta.url).cache).flatMap((module) => {
    if (basename(module?.filename ?? '') !== 'storage.js') return [];
    const exported = module?.exports as { defaultMetadataStorage?: MetadataStorage } | undefined;
    const storage = exported?.defaultMetadataStorage;
    return storage && 'findTransformMetadatas' in storage ? storage : [];
  });
}

/**
 * The decorators are read, and `plainToInstance` is not called: it would copy each task, output and
 * secret in a value, and drop keys such as `constructor` from maps.
 */
function readDecorators(table: FieldTable): FieldMapping[] {
  const storages = loadedStorages();
  const instance = storages.length > 0 ? table.defaults() : {};
  const Class = (Object.getPrototypeOf(instance) as object).constructor as Constructor;
  if (Class === Object)
    return table.fields.map((field) => ({
      field,
      key: field.name,
      toClass: UNCHANGED,
      toPlain: UNCHANGED,
    }));

  const conversion = (key: string, type: TransformationType): Conversion => {
    const excluded =
      kindOf(instance) === 'task' &&
      storages.some((storage) => storage.getExcludedProperties(Class, type).includes(key));
    const transforms = storages
      .flatMap((storage) => storage.findTransformMetadatas(Class, key, type))
      .filter(({ options }) => !options.groups?.length)
      .sort(parentsFirst);
    if (transforms.length === 0) return { excluded };
    const transform = (first: unknown, obj: Data): unknown =>
      transforms.reduce((value, { transformFn }): unknown => {
        const params: TransformFnParams = { value, key, obj, type, options: {} };
        return transformFn(params);
      }, first);
    return { excluded, transform };
  };
  const { PLAIN_TO_CLASS, CLASS_TO_PLAIN } = classTransformer().TransformationType;
  const taken = new Set(table.byName.keys());
  return table.fields.map((field) => {
    const exposed = storages
      .flatMap((storage) => storage.findExposeMetadata(Class, field.name) ?? [])
      .sort(parentsFirst)
      .at(-1)?.options.name;
    // A file may use every field's own name, and a key that starts with $ is a directive.
    const key = exposed && !taken.has(exposed) && !exposed.startsWith('$') ? exposed : field.name;
    taken.add(key);
    return {
      field,
      key,
      toClass: conversion(field.name, PLAIN_TO_CLASS),
      toPlain: conversion(field.name, CLASS_TO_PLAIN),
    };
  });
}

/** Orders the metadata of a class and of its ancestors. */
function parentsFirst(a: { target: object }, b: { target: object }): number {
  if (a.target === b.target) return 0;
  return Object.prototype.isPrototypeOf.call(a.target, b.target) ? -1 : 1;
}

/** For messages about a file: `field`, with the members of its type named by their keys. */
export function withFileKeys(field: Field): Field {
  const { type } = field;
  if (type.kind === 'object')
    return { ...field, type: { ...type, table: () => fileTable(type.table()) } };
  if (!('of' in type)) return field;
  const [item, of] = [type.of.type, withFileKeys(type.of)];
  if (type.kind !== 'keyed' || item.kind !== 'object') return { ...field, type: { ...type, of } };
  const key = type.key.map((name) => keyOf(item.table(), name));
  return { ...field, type: { ...type, of, key } };
}

function fileTable(table: FieldTable): FieldTable {
  let renamed = fileTables.get(table);
  if (renamed) return renamed;
  const fields = mappingsOf(table).map(({ key, field }): [string, NamedField] => {
    const writeOnly = typeof field.writeOnly === 'string' && keyOf(table, field.writeOnly);
    return [key, { ...withFileKeys(field), name: key, ...(writeOnly && { writeOnly }) }];
  });
  renamed = makeTable('t.object', new Map(fields), () => membersByKey(table, table.defaults()));
  fileTables.set(table, renamed);
  return renamed;
}

/** A value of `field`, as a value of `withFileKeys(field)`. */
export function valueWithFileKeys(field: Field, value: unknown): unknown {
  const type = concrete(field.type, undefined);
  if (!isObject(value) || kindOf(value)) return value;
  if (!isContainer(type) || !fits(type, value)) return value;
  if (type.kind === 'object') return membersByKey(type.table(), value);
  const parts = partsOf(type, value).map((part) => ({
    ...part,
    value: valueWithFileKeys(part.field, part.value),
  }));
  return assemble(type, value, parts);
}

function membersByKey(table: FieldTable, source: object): Data {
  const members = Object.keys(source).map((name): [string, unknown] => {
    const [field, value] = [table.byName.get(name), getKey(source, name)];
    return [keyOf(table, name), field ? valueWithFileKeys(field, value) : value];
  });
  return Object.fromEntries(members);
}
