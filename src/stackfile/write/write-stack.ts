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
import { isStack, type Declaration, type Stack } from '../../model/stack.js';
import { checkChoice, listOf } from '../../model/task-options.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import type { FormatStackOptions } from '../format/options.js';
import { UNTYPED } from '../read/context.js';
import { FORMAT } from '../format/syntax.js';
import { BUILT_IN, descriptions, importsOfStack, type Described, type Role } from '../format/components.js';
import { TASK_OPTIONS } from '../read/read-task-options.js';
import { spellText, ValueWriter } from './write-value.js';
import { yamlText } from '../yaml/format-yaml.js';

const IN_FILE = 'Make the stack without it, and add it to the file.';

export async function writeStack(stack: Stack, options: FormatStackOptions): Promise<string> {
  if (!isStack(stack)) throw new TrueupError('INVALID_VALUE', 'formatStackFile takes a stack.');
  checkChoice('syntax', options.syntax, ['yaml', 'json']);
  const writer = new ValueWriter(stack, options);
  const connections: unknown[] = [];
  for (const connection of stack.connections)
    connections.push(await writeConnection(writer, connection));
  const inventory = stack.inventory && writeInventory(writer, stack.inventory);
  const tasks = stack.declarations.map((declaration) => writeTask(writer, declaration));
  writer.owner = undefined;
  const outputs = {};
  for (const { name, value } of stack.outputs)
    setKey(outputs, name, writer.write(value, UNTYPED, name));
  if (writer.refusals.length > 0) throw combine(writer.refusals);

  const imports = importsOf(stack, resolve(options.directory ?? '.'));
  const head = { format: FORMAT, name: stack.name, ...filled({ imports, connections, inventory }) };
  const data = { ...head, tasks, ...filled({ outputs }) };
  return options.syntax === 'json' ? `${JSON.stringify(data, undefined, 2)}\n` : yamlText(data);
}

/** Without the members that say nothing. */
function filled(data: Data): Data {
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
  const { type, task, connection } = (writer.owner = declaration);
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
  return { type, name: spellText(task.name), ...filled({ fields, options: filled(options) }) };
}

/** By name, because the library may have been loaded twice. A subclass has another parent. */
function isExactly(instance: object, Class: { readonly name: string } | undefined): boolean {
  const lineage = (one: unknown): string =>
    typeof one === 'function' ? `${one.name}<${lineage(Object.getPrototypeOf(one))}` : '';
  return lineage(instance.constructor) === lineage(Class);
}

async function writeConnection(writer: ValueWriter, connection: Connection): Promise<unknown> {
  const type = kindOfConnection(connection);
  let described = descriptions.get(connection);
  if (!described && isExactly(connection, await BUILT_IN.connection.get(type)?.load()))
    described = { type, options: { ...optionsOfConnection(connection), name: undefined } };
  if (described) return writeSystem(writer, 'connection', described, connection.name);
  // Nothing says which of its options are credentials.
  return writer.refuse(
    `The connection ${connectionKey(connection)} is of your own class and made in code`,
    IN_FILE,
  );
}

function writeInventory(writer: ValueWriter, store: InventoryStore): unknown {
  let described = descriptions.get(store);
  const { dir, lockExpiry } = store as LocalInventory;
  if (!described && isExactly(store, LocalInventory))
    described = { type: 'local', options: { dir, lockExpiry } };
  if (described) return writeSystem(writer, 'inventory', described);
  return writer.refuse(`The inventory is a ${store.constructor.name} made in code`, IN_FILE);
}

function writeSystem(
  writer: ValueWriter,
  role: Role,
  { type, options }: Described,
  name?: string,
): Data {
  const kinds = BUILT_IN[role].get(type)?.options ?? {};
  const spelt: Data = {};
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined) continue;
    const kind = kinds[key];
    setKey(
      spelt,
      key,
      kind === 'path'
        ? writer.path(resolve(value as string))
        : kind === 'duration'
          ? duration(value)
          : value,
    );
  }
  return filled({ type, name, options: writer.write(spelt, UNTYPED, `${role}.options`) });
}
