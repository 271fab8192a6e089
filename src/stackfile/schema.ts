import type { Field, FieldTable, FieldType, ScalarType } from '../core/field-types.js';
import { getKey, isNil, type Data } from '../core/objects.js';
import { mappingsOf } from '../model/field-mapping.js';
import { findType, schemaOf, typeNames } from '../model/task-type.js';
import { loadPacks, PACKS, type SettingType } from '../model/packs.js';
import type { ImportedTypes } from './read/imports.js';
import { DIRECTIVES, FORMAT, type Directive } from './format/syntax.js';
import { BUILT_IN, type ComponentKind } from './format/components.js';
import { LOOKUP_OPTIONS, SCOPE_OPTIONS, TASK_OPTIONS } from './format/task-options.js';
import { TASK_SOURCES, type TaskSource } from './format/task-sources.js';
import { VARIABLE_NAME } from './read/variables.js';

const ref = (name: string): Data => ({ $ref: `#/definitions/${name}` });
const listOf = (items: Data): Data => ({ type: 'array', items });
const section = (schema: Data): Data => ({ ...schema, type: [schema.type, 'null'] });
const orDirective = (...schemas: Data[]): Data => ({ anyOf: [...schemas, ref('directive')] });

function record(properties: Data, required: readonly string[] = []): Data {
  return {
    type: 'object',
    properties,
    additionalProperties: false,
    ...(required.length > 0 && { required }),
  };
}

const ifType = (type: string, then: Data, key = 'type'): Data => ({
  if: { properties: { [key]: { const: type } }, required: [key] },
  then,
});

/** Text fields allow numbers and booleans: an editor parses `1.10` as a number, and trueup as text. */
const TEXT = { type: ['string', 'number', 'boolean'] };
const TEXT_OR_DIRECTIVE = orDirective(TEXT);
const BOOLEAN_WORDS = ['yes', 'no', 'on', 'off'].flatMap((word) => [
  word,
  word[0]!.toUpperCase() + word.slice(1),
  word.toUpperCase(),
]);

const SCALARS: Readonly<Record<string, Data>> = {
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

const DEPENDENCIES = orDirective({ type: 'string' }, listOf(TEXT_OR_DIRECTIVE));

const variableMap = (values: Data): Data =>
  section({
    type: 'object',
    propertyNames: { pattern: VARIABLE_NAME.source },
    additionalProperties: values,
  });

const SETTINGS: Readonly<Record<SettingType, Data>> = {
  text: TEXT_OR_DIRECTIVE,
  texts: orDirective(listOf(TEXT_OR_DIRECTIVE)),
  paths: section(listOf(TEXT_OR_DIRECTIVE)),
  flag: orDirective(SCALARS.boolean!),
  map: section({ type: 'object' }),
  list: orDirective(section({ type: 'array' })),
};

function source({ key, settings }: TaskSource): Data {
  const others = Object.entries(settings).map(([name, type]) => [name, SETTINGS[type]] as const);
  return record(
    { [key]: TEXT_OR_DIRECTIVE, ...Object.fromEntries(others), options: ref('options') },
    [key],
  );
}

const scalar = ({ choices, name, pattern }: ScalarType): Data =>
  choices
    ? { enum: choices }
    : { ...(getKey(SCALARS, name) as Data | undefined), ...(pattern && { pattern }) };

function directives(): Data {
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
class TableSchemas {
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

const requiredIn = (table: FieldTable): string[] =>
  table.fields
    .filter(({ name, required }) => required && isNil(getKey(table.defaults(), name)))
    .map(({ name }) => name);

/** With `others`, a name that is not listed may come from an import. */
const typeName = (names: readonly string[], others: Data | undefined): Data =>
  others ? { anyOf: [{ enum: names }, others] } : { enum: names };

function component(kind: ComponentKind, imported: ImportedTypes | undefined): Data {
  const names = [...new Set([...BUILT_IN[kind].keys(), ...(imported?.[kind].keys() ?? [])])];
  const type = typeName(names, imported ? undefined : { type: 'string' });
  const allOf = [...BUILT_IN[kind]].map(([name, { options }]) => {
    const known = Object.fromEntries(
      Object.keys(options).map((option) => [option, TEXT_OR_DIRECTIVE]),
    );
    return ifType(name, { properties: { options: section(record(known)) } });
  });
  const name = kind === 'connection' && { name: TEXT_OR_DIRECTIVE, after: DEPENDENCIES };
  return { ...record({ type, ...name, options: section({ type: 'object' }) }, ['type']), allOf };
}

const OTHER_TYPES = { type: 'string', not: { pattern: `^(${PACKS.join('|')})\\.` } };

function task(tables: TableSchemas, allowUnknown: boolean): Data {
  const names = typeNames().sort();
  const allOf = names.map((name) => {
    const { table } = schemaOf(findType(name)!.Class);
    const schema = tables.table(table, name);
    return ifType(
      name,
      requiredIn(table).length > 0
        ? { properties: { fields: schema }, required: ['fields'] }
        : { properties: { fields: { anyOf: [schema, { type: 'null' }] } } },
    );
  });
  const members = {
    type: typeName(names, allowUnknown ? OTHER_TYPES : undefined),
    name: TEXT_OR_DIRECTIVE,
    fields: section({ type: 'object' }),
    options: ref('options'),
  };
  return { ...record(members, ['type', 'name']), allOf };
}

/** As a task, with no field required. */
function lookup(tables: TableSchemas, allowUnknown: boolean, options: Data): Data {
  const names = typeNames().sort();
  const allOf = names.map((name) => {
    const { table } = schemaOf(findType(name)!.Class);
    return ifType(
      name,
      { properties: { fields: section(tables.optional(table, name)) } },
      'lookup',
    );
  });
  const members = {
    lookup: typeName(names, allowUnknown ? OTHER_TYPES : undefined),
    name: TEXT_OR_DIRECTIVE,
    fields: section({ type: 'object' }),
    options,
  };
  return { ...record(members, ['lookup', 'name']), allOf };
}

/**
 * JSON Schema (draft 7) for stack files, with every task type that is loaded. Given a file's
 * imports it knows all types; without, it lets unknown ones pass.
 */
export async function stackSchema(imported?: ImportedTypes): Promise<object> {
  await loadPacks();
  const tables = new TableSchemas();
  const options = Object.entries(TASK_OPTIONS).map(([name, field]): [string, Data] => [
    name,
    field === 'tasks' ? DEPENDENCIES : orDirective(tables.type(field.type)),
  ]);
  const variable = record({
    default: {},
    description: { type: 'string' },
    secret: SCALARS.boolean,
  });
  const taskOrSource = TASK_SOURCES.reduceRight(
    (otherwise, one): Data => ({ if: { required: [one.key] }, then: source(one), else: otherwise }),
    {
      if: { required: ['type'] },
      then: ref('task'),
      else: {
        if: { required: ['scope'] },
        then: ref('scope'),
        else: { if: { required: ['lookup'] }, then: ref('lookup'), else: ref('task') },
      },
    },
  );
  const optionsOf = (names: readonly string[]): Data =>
    section(record(Object.fromEntries(options.filter(([name]) => names.includes(name)))));
  const scope = {
    scope: TEXT_OR_DIRECTIVE,
    vars: variableMap({}),
    options: optionsOf(SCOPE_OPTIONS),
    tasks: ref('tasks'),
    outputs: section({ type: 'object' }),
  };
  const entries = {
    tasks: listOf(taskOrSource),
    task: task(tables, !imported),
    lookup: lookup(tables, !imported, optionsOf(LOOKUP_OPTIONS)),
    scope: record(scope, ['scope', 'tasks']),
  };
  const sections = {
    format: { const: FORMAT },
    name: TEXT_OR_DIRECTIVE,
    imports: section(listOf(TEXT_OR_DIRECTIVE)),
    policies: section(listOf(TEXT_OR_DIRECTIVE)),
    variables: variableMap(section(variable)),
    connections: section(listOf(component('connection', imported))),
    inventory: component('inventory', imported),
    tasks: ref('tasks'),
    outputs: section({ type: 'object' }),
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'trueup stack file',
    ...record(sections, ['name', 'tasks']),
    patternProperties: { '^(x-|\\$schema$)': {} },
    definitions: {
      directive: directives(),
      options: section(record(Object.fromEntries(options))),
      ...entries,
      ...tables.definitions,
    },
  };
}
