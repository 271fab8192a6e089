import { KIND, kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { declareField } from '../core/field-table.js';
import type { Field, FieldOptions, FieldType } from '../core/field-types.js';
import { isObject } from '../core/objects.js';
import { checkOptionNames } from '../core/options.js';

const FIELD: unique symbol = Symbol.for('trueup.field');

/** A decorator in either mode, and also a member of `t.object` or of `defineTask`. */
export interface FieldDeclaration {
  (value: undefined, context: ClassFieldDecoratorContext): void;
  (prototype: object, name: string): void;
  /** @internal */
  readonly [FIELD]: Field;
}

/** A type alone, or a type with options. */
export type FieldSpec = FieldType | FieldDeclaration;

export const ANY_TYPE: FieldType = { [KIND]: 'type', kind: 'any', name: 'any' };

const OPTIONS = [
  'required',
  'identity',
  'id',
  'output',
  'once',
  'immutable',
  'createOnly',
  'writeOnly',
  'setting',
  'dynamic',
  'secret',
] as const;

const CONFLICTS: readonly (readonly [keyof FieldOptions, keyof FieldOptions, string])[] = [
  ['identity', 'secret', 'an identity is stored in the inventory'],
  ['id', 'secret', 'an ID is stored in the inventory'],
  ['identity', 'output', 'an object is found by its identity before anything is read'],
  ['id', 'once', 'an ID is stored in the inventory'],
  ['required', 'output', 'an output cannot be given'],
];

const invalid = (detail: string, hint?: string): TrueupError =>
  new TrueupError('INVALID_DEFINITION', detail, { hint });

/** Declares a field. With no type, a value is compared by what it is. */
export function field(options?: FieldOptions): FieldDeclaration;
/** Declares a field of a `t.*` type, which validates its value and says when two are the same. */
export function field(type: FieldType, options?: FieldOptions): FieldDeclaration;
export function field(first?: FieldType | FieldOptions, second?: FieldOptions): FieldDeclaration {
  const typed = kindOf(first) === 'type';
  if (!typed && (second !== undefined || typeof first === 'function')) {
    throw invalid(
      'field() takes a t.* type first, and then options.',
      'Write @field(), @field(t.string) or @field(t.list(t.string), { required: true }).',
    );
  }
  const given = (typed ? second : (first as FieldOptions | undefined)) ?? {};
  checkOptionNames('field()', given, OPTIONS);
  const options = given.once ? { ...given, output: true } : given;
  for (const [one, other, reason] of CONFLICTS) {
    if (options[one] && options[other]) {
      throw invalid(`A field cannot be both ${one} and ${other}: ${reason}.`);
    }
  }
  const spec: Field = { type: typed ? (first as FieldType) : ANY_TYPE, ...options };
  const decorate = (target: object | undefined, key: string | ClassFieldDecoratorContext): void => {
    const standard = isObject(key) ? (key as ClassFieldDecoratorContext) : undefined;
    const name: unknown = standard ? standard.name : key;
    const onInstance = standard
      ? standard.kind === 'field' && !standard.static && !standard.private
      : typeof target === 'object';
    const holder = standard ? standard.metadata : target?.constructor;
    if (typeof name !== 'string' || !onInstance || !holder) {
      throw invalid(`@field goes on a public instance field, and ${String(name)} is not one.`);
    }
    declareField(holder, name, spec);
  };
  return Object.assign(decorate, { [FIELD]: spec });
}

/** `where` names `spec` in the error if `spec` is neither a type nor a field. */
export function toField(spec: FieldSpec, where: string): Field {
  if (kindOf(spec) === 'type') return { type: spec as FieldType };
  if (typeof spec === 'function' && FIELD in spec) return spec[FIELD];
  throw invalid(
    `${where} must be a t.* type or a field().`,
    'For example t.string, t.list(t.string), or field() for any value.',
  );
}
