// The JSON Schemas of values: scalars, directives and field tables.
import type { Field, FieldTable, FieldType, ScalarType } from '../core/field-types.js';
import { getKey, isNil, type Data } from '../core/objects.js';
import { mappingsOf } from '../model/field-mapping.js';
import { type SettingType } from '../model/packs.js';
import { DIRECTIVES, type Directive } from './format/syntax.js';
import { VARIABLE_NAME } from './read/variables.js';

export const ref = (name: string): Data => ({ $ref: `#/definitions/${name}` });
export const listOf = (items: Data): Data => ({ type: 'array', items });
export const section = (schema: Data): Data => ({ ...schema, type: [schema.type, 'null'] });
export const orDirective = (...schemas: Data[]): Data => ({
  anyOf: [...schemas, ref('directive')],
});

export function record(properties: Data, required: readonly string[] = []): Data {
  return {
    type: 'object',
    properties,
    additionalProperties: false,
    ...(required.length > 0 && { required }),
  };
}

/** Text fields allow numbers and booleans: an editor parses `1.10` as a number, and trueup as text. */
const TEXT = { type: ['string', 'number', 'boolean'] };
export const TEXT_OR_DIRECTIVE = orDirective(TEXT);
const BOOLEAN_WORDS = ['yes', 'no', 'on', 'off'].flatMap((word) => [
  word,
  word[0]!.toUpperCase() + word.slice(1),
  word.toUpperCase(),
]);

export const SCALARS: Readonly<Record<string, Data>> = {
  string: TEXT,
  number: { type: 'number' },
  integer: { type: 'integer' },
  boolean: { anyOf: [{ type: 'boolean' }, { enum: BOOLEAN_WORDS }] },
  fileMode: {
    type: ['string', 'integer'],
    pattern: '^((0o|0)?[0-7]{3,4}|[ugoa]+=[rwxst]*(,[ugoa]+=[rwxst]*)*)$',
  },
  quantity: { type: ['string', 'number'] },
  duration: { type: 'string' },
  cidr: { type: 'string' },
  dnsName: TEXT,
};

export const variableMap = (values: Data): Data =>
  section({
    type: 'object',
    propertyNames: { pattern: VARIABLE_NAME.source },
    additionalProperties: values,
  });

export const SETTINGS: Readonly<Record<SettingType, Data>> = {
  text: TEXT_OR_DIRECTIVE,
  texts: orDirective(listOf(TEXT_OR_DIRECTIVE)),
  paths: section(listOf(TEXT_OR_DIRECTIVE)),
  flag: orDirective(SCALARS.boolean!),
  map: section({ type: 'object' }),
  list: orDirective(section({ type: 'array' })),
};

const scalar = ({ choices, name, pattern }: ScalarType): Data =>
  choices
    ? { enum: choices }
    : { ...(getKey(SCALARS, name) as Data | undefined), ...(pattern && { pattern }) };

export function directives(): Data {
  const special: Data = {
    $absent: { const: true },
    $join: listOf(TEXT_OR_DIRECTIVE),
    $secret: ref('directive'),
    $textOf: ref('directive'),
    $randomPassword: record({
      length: orDirective({ type: 'integer', minimum: 8, maximum: 1024 }),
    }),
    $literal: {},
  };
  const besides: Partial<Record<Directive, Data>> = {
    $url: { sha256: TEXT_OR_DIRECTIVE },
    $outputOf: {
      output: TEXT_OR_DIRECTIVE,
      vars: variableMap(TEXT_OR_DIRECTIVE),
      varFiles: SETTINGS.paths,
    },
  };
  const forms = Object.entries(DIRECTIVES).map(([name, description]) => {
    const argument = { ...((special[name] as Data | undefined) ?? TEXT_OR_DIRECTIVE) };
    const beside = besides[name as Directive] ?? {};
    // The key is given as a pattern, since some validators treat any `$ref` key as a reference.
    return {
      ...record(beside, name === '$outputOf' ? [name, 'output'] : [name]),
      description,
      patternProperties: { [`^\\${name}$`]: argument },
      defaultSnippets: [{ label: name, description, body: { [`\\${name}`]: '$1' } }],
    };
  });
  return { anyOf: forms };
}

/** Describes field tables. Each gets one definition, which lets a table refer to itself. */
export class TableSchemas {
  readonly definitions: Data = {};
  readonly #names = new Map<FieldTable, string>();

  table(table: FieldTable, name = `object${this.#names.size}`): Data {
    if (!this.#names.has(table)) {
      this.#names.set(table, name);
      this.definitions[name] = this.#members(table);
    }
    return ref(this.#names.get(table)!);
  }

  /** The same members with none required. It points at them, so the schema does not double. */
  optional(table: FieldTable, name: string): Data {
    const { $ref } = this.table(table, name);
    const whole = this.definitions[this.#names.get(table)!] as Record<string, Data | undefined>;
    const pointers = (group: string): Data =>
      Object.fromEntries(
        Object.keys(whole[group] ?? {}).map((key) => {
          const step = encodeURIComponent(key.replaceAll('~', '~0').replaceAll('/', '~1'));
          return [key, { $ref: `${$ref as string}/${group}/${step}` }];
        }),
      );
    return { ...record(pointers('properties')), patternProperties: pointers('patternProperties') };
  }

  /** A field with `@Expose({ name })` is offered by that key, and also allowed by its own name. */
  #members(table: FieldTable): Data {
    const members = mappingsOf(table)
      .filter(({ field }) => !field.output)
      .map(({ field, key, toClass }) => ({
        key,
        name: field.name,
        required: requiredIn(table).includes(field.name),
        schema: this.field(field, toClass.transform !== undefined),
      }));
    const renamed = members.filter(({ key, name }) => key !== name);
    const either = renamed
      .filter(({ required }) => required)
      .map(({ key, name }) => ({ anyOf: [{ required: [key] }, { required: [name] }] }));
    const ownNames = renamed.map(
      ({ name, schema }) => [`^${name.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}$`, schema] as const,
    );
    return {
      ...record(
        Object.fromEntries(members.map(({ key, schema }) => [key, schema])),
        members.filter(({ key, name, required }) => required && key === name).map(({ key }) => key),
      ),
      ...(renamed.length > 0 && { patternProperties: Object.fromEntries(ownNames) }),
      ...(either.length > 0 && { allOf: either }),
    };
  }

  /** A `transformed` field allows any value, since only its transform knows what it takes. */
  field({ type, required, immutable, secret }: Field, transformed = false): Data {
    const traits = [
      `t.${type.name}`,
      immutable && 'a change needs replacement',
      secret && 'secret',
      transformed && 'transformed',
    ];
    const description = traits.filter(Boolean).join('; ');
    if (transformed) return { description };
    const schemas = [this.type(type), ...(required ? [] : [{ type: 'null' }])];
    return { description, ...orDirective(...schemas) };
  }

  type(type: FieldType): Data {
    switch (type.kind) {
      case 'scalar':
        return scalar(type);
      case 'resource':
        return TEXT;
      case 'ref':
        return ref('directive');
      case 'object':
        return this.table(type.table());
      case 'map':
        return {
          type: 'object',
          propertyNames: { not: { pattern: '^\\$([^$]|$)' } },
          additionalProperties: this.field(type.of),
        };
      default:
        return 'of' in type ? listOf(this.field(type.of)) : {};
    }
  }
}

export const requiredIn = (table: FieldTable): string[] =>
  table.fields
    .filter(({ name, required }) => required && isNil(getKey(table.defaults(), name)))
    .map(({ name }) => name);
