import { isAbsolute, relative, resolve, sep } from 'node:path';
import { combine, TrueupError } from '../../core/errors.js';
import { isPlainObject, setKey, type Data } from '../../core/objects.js';
import type { InventoryStore } from '../../core/store.js';
import { moduleOf } from '../../inventory/stored-tasks.js';
import { LocalInventory } from '../../inventory/local-inventory.js';
import {
  connectionKey,
  kindOfConnection,
  optionsOfConnection,
  type Connection,
} from '../../model/connection.js';
import { isLookup } from '../../model/declare.js';
import { isStack, type Declaration, type Stack } from '../../model/stack.js';
import { checkChoice, listOf } from '../../model/task-options.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import type { FormatStackOptions } from '../format/options.js';
import { UNTYPED } from '../format/fields.js';
import { FORMAT } from '../format/syntax.js';
import {
  BUILT_IN,
  componentConfigs,
  importsOfStack,
  type ComponentConfig,
  type ComponentKind,
} from '../format/components.js';
import { TASK_OPTIONS } from '../format/task-options.js';
import { escapeText, ValueWriter } from './write-value.js';
import { formatYaml } from '../yaml/format-yaml.js';

const ADD_TO_FILE_HINT = 'Make the stack without it, and add it to the file.';

export async function writeStack(stack: Stack, options: FormatStackOptions): Promise<string> {
  if (!isStack(stack)) throw new TrueupError('INVALID_VALUE', 'formatStackFile takes a stack.');
  checkChoice('syntax', options.syntax, ['yaml', 'json']);
  const writer = new ValueWriter(stack, options);
  const connections: unknown[] = [];
  for (const connection of stack.connections)
    connections.push(await writeConnection(writer, connection));
  const inventory = stack.inventory && writeInventory(writer, stack.inventory);
  const tasks = stack.declarations.map((declaration) => writeTask(writer, declaration));
  writer.current = undefined;
  const outputs = {};
  for (const { name, value } of stack.outputs)
    setKey(outputs, name, writer.write(value, UNTYPED, name));
  if (writer.errors.length > 0) throw combine(writer.errors);

  const imports = importsOf(stack, resolve(options.directory ?? '.'));
  const head = {
    format: FORMAT,
    name: stack.name,
    ...withoutEmpty({ imports, connections, inventory }),
  };
  const data = { ...head, tasks, ...withoutEmpty({ outputs }) };
  return options.syntax === 'json' ? `${JSON.stringify(data, undefined, 2)}\n` : formatYaml(data);
}

/** Drops the members that are undefined, or an empty list or map. */
function withoutEmpty(data: Data): Data {
  const isEmpty = (value: unknown): boolean =>
    value === undefined ||
    ((Array.isArray(value) || isPlainObject(value)) && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(data).filter(([, value]) => !isEmpty(value)));
}

/** The imports of a stack that was read from a file stay, since a prune may need their types. */
function importsOf(stack: Stack, directory: string): string[] {
  const kept = (importsOfStack.get(stack) ?? []).map((module) => {
    const path = relative(directory, module).replaceAll(sep, '/');
    return !isAbsolute(module) ? module : path.startsWith('../') ? path : `./${path}`;
  });
  const types = new Set(stack.declarations.map(({ type }) => type));
  return [...new Set([...kept, ...[...types].flatMap((type) => moduleOf(type, directory) ?? [])])];
}

const duration = (value: unknown): unknown => (typeof value === 'number' ? `${value}ms` : value);

function writeTask(writer: ValueWriter, declaration: Declaration): Data {
  const { type, task, connection } = (writer.current = declaration);
  if (isLookup(task)) writer.refuse('It is a lookup', ADD_TO_FILE_HINT);
  else if (declaration.sources.some(({ waits }) => waits.length > 0))
    writer.refuse('It waits for a scope, or as part of one', ADD_TO_FILE_HINT);
  const given: Data = {
    ...declaration.options,
    connection,
    timeout: duration(declaration.options.timeout),
  };
  const options: Data = {};
  for (const [name, field] of Object.entries(TASK_OPTIONS)) {
    const value =
      field === 'tasks'
        ? listOf(given[name] as Task[] | undefined).map((other) => writer.key(other, name))
        : given[name];
    options[name] = writer.write(value, UNTYPED, name);
  }
  const fields = writer.fields(schemaOf(classOf(task)).table, task);
  return {
    type,
    name: escapeText(task.name),
    ...withoutEmpty({ fields, options: withoutEmpty(options) }),
  };
}

/** Whether `instance` is of `Class` and no subclass. It compares names, since the library may be loaded twice. */
function isExactly(instance: object, Class: { readonly name: string } | undefined): boolean {
  const classChain = (one: unknown): string =>
    typeof one === 'function' ? `${one.name}<${classChain(Object.getPrototypeOf(one))}` : '';
  return classChain(instance.constructor) === classChain(Class);
}

async function writeConnection(writer: ValueWriter, connection: Connection): Promise<unknown> {
  const type = kindOfConnection(connection);
  let config = componentConfigs.get(connection);
  if (!config && isExactly(connection, await BUILT_IN.connection.get(type)?.load()))
    config = { type, options: { ...optionsOfConnection(connection), name: undefined } };
  if (config) return writeComponent(writer, 'connection', config, connection.name);
  // The options of an unknown class are not written: any of them may be a credential.
  return writer.refuse(
    `The connection ${connectionKey(connection)} is of your own class and made in code`,
    ADD_TO_FILE_HINT,
  );
}

function writeInventory(writer: ValueWriter, store: InventoryStore): unknown {
  let config = componentConfigs.get(store);
  const { dir, lockExpiry } = store as LocalInventory;
  if (!config && isExactly(store, LocalInventory))
    config = { type: 'local', options: { dir, lockExpiry } };
  if (config) return writeComponent(writer, 'inventory', config);
  return writer.refuse(
    `The inventory is a ${store.constructor.name} made in code`,
    ADD_TO_FILE_HINT,
  );
}

function writeComponent(
  writer: ValueWriter,
  kind: ComponentKind,
  { type, options }: ComponentConfig,
  name?: string,
): Data {
  const optionTypes = BUILT_IN[kind].get(type)?.options ?? {};
  const written: Data = {};
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined) continue;
    const optionType = optionTypes[key];
    setKey(
      written,
      key,
      optionType === 'path'
        ? writer.path(resolve(value as string))
        : optionType === 'duration'
          ? duration(value)
          : value,
    );
  }
  return withoutEmpty({ type, name, options: writer.write(written, UNTYPED, `${kind}.options`) });
}
