import { type Data } from '../core/objects.js';
import { findType, schemaOf, typeNames } from '../model/task-type.js';
import { loadPacks, PACKS } from '../model/packs.js';
import type { ImportedTypes } from './read/imports.js';
import { FORMAT } from './format/syntax.js';
import { BUILT_IN, type ComponentKind } from './format/components.js';
import { LOOKUP_OPTIONS, SCOPE_OPTIONS, TASK_OPTIONS } from './format/task-options.js';
import { TASK_SOURCES, type TaskSource } from './format/task-sources.js';
import {
  ref,
  listOf,
  section,
  orDirective,
  record,
  TEXT_OR_DIRECTIVE,
  SCALARS,
  variableMap,
  SETTINGS,
  directives,
  TableSchemas,
  requiredIn,
} from './value-schemas.js';

const ifType = (type: string, then: Data, key = 'type'): Data => ({
  if: { properties: { [key]: { const: type } }, required: [key] },
  then,
});

const DEPENDENCIES = orDirective({ type: 'string' }, listOf(TEXT_OR_DIRECTIVE));

function source({ key, settings }: TaskSource): Data {
  const others = Object.entries(settings).map(([name, type]) => [name, SETTINGS[type]] as const);
  return record(
    { [key]: TEXT_OR_DIRECTIVE, ...Object.fromEntries(others), options: ref('options') },
    [key],
  );
}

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
