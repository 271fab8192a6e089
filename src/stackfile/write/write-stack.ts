import { isAbsolute, relative, resolve, sep } from 'node:path';
import { combine, TrueupError } from '../../core/errors.js';
import { setKey, type Data } from '../../core/objects.js';
import type { InventoryStore } from '../../core/store.js';
import { moduleOf } from '../../inventory/stored-tasks.js';
import { LocalInventory } from '../../inventory/local-inventory.js';
import {
  connectionKey,
  kindOfConnection,
  optionsOfConnection,
  type Connection,
} from '../../model/connections/connection.js';
import { PLACE } from '../../model/scopes/place.js';
import { holdsSecret } from '../../model/scopes/value-text.js';
import { isStack, type Stack } from '../../model/stack.js';
import { checkChoice } from '../../model/task-options.js';
import type { WaitingConnection } from '../../model/connections/waiting-connection.js';
import type { FormatStackOptions } from '../format/options.js';
import { relativeStart } from '../read/composition/waiting-options.js';
import { UNTYPED } from '../format/fields.js';
import { FORMAT } from '../format/syntax.js';
import {
  BUILT_IN,
  componentConfigs,
  importsOfStack,
  policyModulesOfStack,
  type ComponentConfig,
  type ComponentKind,
} from '../format/components.js';
import { ScopeWriter, writeDependencies } from './write-scopes.js';
import { ValueWriter } from './write-value.js';
import { duration, withoutEmpty } from './written-data.js';
import { formatYaml } from '../yaml/format-yaml.js';

const ADD_TO_FILE_HINT = 'Make the stack without it, and add it to the file.';

export async function writeStack(stack: Stack, options: FormatStackOptions): Promise<string> {
  if (!isStack(stack)) throw new TrueupError('INVALID_VALUE', 'formatStackFile takes a stack.');
  checkChoice('syntax', options.syntax, ['yaml', 'json']);
  const writer = new ValueWriter(stack, options);
  const connections: unknown[] = [];
  for (const connection of stack.connections)
    connections.push(await writeConnection(writer, connection));
  for (const connection of stack.waitingConnections)
    connections.push(await writeWaitingConnection(writer, connection));
  const inventory = stack.inventory && writeInventory(writer, stack.inventory);
  const policyModules = policyModulesOfStack.get(stack);
  if (!policyModules) {
    const hint =
      'Make the stack without it, export it from a module, and list that under policies.';
    for (const { name } of stack.policies)
      writer.refuse(`The policy ${name} is given in code`, hint);
  }
  const { tasks, outputs } = new ScopeWriter(writer).write();
  if (writer.errors.length > 0) throw combine(writer.errors);

  const directory = resolve(options.directory ?? '.');
  const imports = importsOf(stack, directory);
  const policies = policyModules?.map((module) => moduleName(module, directory));
  const head = {
    format: FORMAT,
    name: stack.name,
    ...withoutEmpty({ imports, policies, connections, inventory }),
  };
  const data = { ...head, tasks, ...withoutEmpty({ outputs }) };
  return options.syntax === 'json' ? `${JSON.stringify(data, undefined, 2)}\n` : formatYaml(data);
}

/** A package by its name, and a file by its path from `directory`. */
function moduleName(module: string, directory: string): string {
  const path = relative(directory, module).replaceAll(sep, '/');
  return !isAbsolute(module) ? module : path.startsWith('../') ? path : `./${path}`;
}

/** The imports of a stack that was read from a file stay, since a prune may need their types. */
function importsOf(stack: Stack, directory: string): string[] {
  const kept = (importsOfStack.get(stack) ?? []).map((module) => moduleName(module, directory));
  const types = new Set(stack.declarations.map(({ type }) => type));
  return [...new Set([...kept, ...[...types].flatMap((type) => moduleOf(type, directory) ?? [])])];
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
  return refuseOwnClass(writer, connectionKey(connection));
}

async function writeWaitingConnection(
  writer: ValueWriter,
  connection: WaitingConnection,
): Promise<unknown> {
  const { kind: type, key, name, Class } = connection;
  let config = componentConfigs.get(connection);
  if (
    !config &&
    isExactly(Class.prototype as object, await BUILT_IN.connection.get(type)?.load())
  ) {
    config = { type, options: { ...connection.options(), name: undefined } };
    if (holdsSecret(config.options))
      return writer.refuse(
        `The built-in connection ${key} has a secret in its options`,
        'Keep this stack in code.',
      );
  }
  if (!config) return refuseOwnClass(writer, key);
  const after = writeDependencies(writer, connection.after, `after of ${key}`, writer.stack[PLACE]);
  const written = writeComponent(writer, 'connection', config, name);
  // With nothing but secrets to work out, only `after` tells the reader that it waits.
  return { ...written, ...(connection.after && { after }) };
}

/** The options of an unknown class are not written: any of them may be a credential. */
const refuseOwnClass = (writer: ValueWriter, key: string): null =>
  writer.refuse(`The connection ${key} is of your own class and made in code`, ADD_TO_FILE_HINT);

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
    if (optionType === 'path' && relativeStart(value) !== undefined)
      writer.refuse(
        `${key} of ${name} is a relative path that is built from outputs`,
        'Start it with an absolute path.',
      );
    setKey(
      written,
      key,
      optionType === 'path' && typeof value === 'string'
        ? writer.path(resolve(value))
        : optionType === 'duration'
          ? duration(value)
          : value,
    );
  }
  return withoutEmpty({ type, name, options: writer.write(written, UNTYPED, `${kind}.options`) });
}
