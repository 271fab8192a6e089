import { kindOf } from '../../core/brands.js';
import { messageOf, TrueupError } from '../../core/errors.js';
import { makeTable } from '../../core/field-table.js';
import { hide, isPlainObject, setKey, type Data } from '../../core/objects.js';
import type { InventoryStore } from '../../core/store.js';
import { tracedTo } from '../../core/site.js';
import { suggest } from '../../core/text.js';
import {
  DECLARED_OPTIONS,
  Connection,
  connectionKey,
  kindOfConnection,
  type ConnectionClass,
  type Target,
} from '../../model/connections/connection.js';
import type { Stack } from '../../model/stack.js';
import { isOutput } from '../../values/output.js';
import { NO_RESOLVER, resolveExpected } from '../../values/resolve.js';
import { isKnown } from '../../values/scan.js';
import { t } from '../../values/types.js';
import { needsRun, readDeferredOption, whyNotWaiting } from './composition/waiting-options.js';
import { readDependencies } from './read-task-options.js';
import type { ImportedTypes } from './imports.js';
import type { Members } from './error-collector.js';
import { shownKey, type YamlNode } from '../yaml/nodes.js';
import type { ValueReader } from './read-value.js';
import { FLAG, TEXT, UNTYPED } from '../format/fields.js';
import { isInvalid } from './context.js';
import {
  BUILT_IN,
  componentConfigs,
  type BuiltInComponent,
  type ComponentClass,
  type ComponentConfig,
  type ComponentKind,
} from '../format/components.js';

const OPTIONS = makeTable('options', new Map([['options', UNTYPED]]));

/** Stands in for a named connection that is invalid or needs a secret, so that validation can continue. */
class PlaceholderConnection extends Connection {
  async target(): Promise<Target> {
    throw new TrueupError('INTERNAL', 'A stack that was only checked cannot be run.');
  }
}

interface ComponentWithClass extends ComponentConfig {
  readonly Class: ComponentClass;
}

/** A connection whose options and `after` are read once the tasks are declared. */
interface WaitingEntry {
  readonly node: YamlNode;
  readonly members: Members;
  readonly name: string;
  readonly kind: string | undefined;
}

/** Reads the connections and the inventory of a stack file. */
export class ComponentReader {
  readonly connections: Connection[] = [];
  readonly waiting: WaitingEntry[] = [];
  readonly #connectionKeys = new Set<string>();
  readonly #reader: ValueReader;
  readonly #imported: ImportedTypes;

  constructor(reader: ValueReader, imported: ImportedTypes) {
    this.#reader = reader;
    this.#imported = imported;
  }

  async connection(node: YamlNode): Promise<void> {
    const { context } = this.#reader;
    const { errors, scope } = context;
    const members = errors.members(node, 'A connection', ['type', 'name', 'options', 'after']);
    const name = this.#reader.text(members.get('name'), 'name');
    if (members.has('after') || needsRun(members.get('options'), scope)) {
      context.isComposed = true;
      const kind = this.#reader.text(members.get('type'), 'type');
      if (name !== undefined) this.waiting.push({ node, members, name, kind });
      else if (!members.has('name')) {
        const hint =
          'Give it one, and name it in the connection option of its tasks or their scope.';
        errors.add(node, 'A connection that waits on tasks needs a name.', hint, 'INVALID_OPTION');
      }
      return;
    }
    const named = name === undefined ? {} : { name };
    const declared = await this.#readConfig('connection', node, members);
    const made =
      declared && (this.#construct('connection', node, declared, named) as Connection | undefined);
    const connection =
      made ?? (name && errors.attempt(node, () => new PlaceholderConnection(named)));
    if (!connection) return;
    const key = connectionKey(connection);
    if (!this.#connectionKeys.has(key)) {
      this.#connectionKeys.add(key);
      this.connections.push(connection);
    } else if (made)
      errors.add(node, `The connection ${key} is declared twice.`, 'Give each a name of its own.');
  }

  /** Adds the connections that wait. Call it once the tasks and scopes are declared. */
  async connectWaiting(stack: Stack): Promise<void> {
    const { errors } = this.#reader.context;
    for (const { node, members, name } of this.waiting) {
      const declared = await this.#readConfig('connection', node, members);
      const given = members.get('after');
      const after = given && readDependencies(this.#reader, given, 'after');
      const problem = declared && whyNotWaiting(declared.options);
      if (problem) errors.add(members.get('options')!, ...problem);
      const [Class, options] =
        declared && !problem ? [declared.Class, declared.options] : [PlaceholderConnection, {}];
      errors.attempt(node, () => {
        const connect = (): object =>
          stack.connect(Class as ConnectionClass, { ...options, name } as never, { after });
        componentConfigs.set(tracedTo(node.site, connect), { type: declared?.type ?? '', options });
      });
    }
  }

  async inventory(node: YamlNode): Promise<InventoryStore | undefined> {
    const members = this.#reader.context.errors.members(node, 'The inventory', ['type', 'options']);
    const { errors, scope } = this.#reader.context;
    if (needsRun(members.get('options'), scope)) {
      const detail =
        'The inventory is opened before any task is read, so its options cannot hold outputs.';
      return errors.add(members.get('options')!, detail, 'Write the value out, or use a variable.');
    }
    const declared = await this.#readConfig('inventory', node, members);
    return (
      declared && (this.#construct('inventory', node, declared, {}) as InventoryStore | undefined)
    );
  }

  /** The connections that the options of a built-in component name. Undefined after an error. */
  #connectionOptions(
    kind: ComponentKind,
    node: YamlNode,
    { type, options }: ComponentConfig,
  ): Data | undefined {
    const found: Data = {};
    for (const [option, optionType] of Object.entries(BUILT_IN[kind].get(type)?.options ?? {})) {
      if (typeof optionType === 'string') continue;
      const name = options[option];
      const isPlaceholder = (one: Connection): boolean => one instanceof PlaceholderConnection;
      const candidates = this.connections.filter(
        (one) => isPlaceholder(one) || kindOfConnection(one) === optionType.connection,
      );
      const connection = candidates.find((one) => one.name === name);
      const waits = this.waiting.some((one) =>
        name === undefined ? one.kind === optionType.connection : one.name === name,
      );
      if (connection) found[option] = connection;
      else if (waits) {
        const detail = `The ${kind}'s ${option} option must name a connection that does not wait on tasks.`;
        const hint =
          'The inventory is opened before any task is read. Declare a connection for it.';
        return this.#reader.context.errors.add(node, detail, hint, 'NO_CONNECTION');
      }
      // If the file declares such a connection, falling back to the default could reach another system.
      else if (name !== undefined || !candidates.every(isPlaceholder)) {
        return this.#reader.context.errors.add(
          node,
          `The ${kind}'s ${option} option must name one of the stack's ${optionType.connection} connections.`,
          suggest(
            typeof name === 'string' ? name : '',
            candidates.flatMap((one) => one.name ?? []),
          ),
          'NO_CONNECTION',
        );
      }
    }
    return found;
  }

  async #readConfig(
    kind: ComponentKind,
    node: YamlNode,
    members: Members,
  ): Promise<ComponentWithClass | undefined> {
    const { errors } = this.#reader.context;
    const typeNode = errors.required(node, members, 'type', `The ${kind}`);
    const type = this.#reader.text(typeNode, 'type');
    if (type === undefined) return undefined;
    const builtIn = BUILT_IN[kind].get(type);
    const Class = builtIn ? await builtIn.load() : this.#imported[kind].get(type);
    if (!Class) {
      if (!this.#imported.complete) return undefined;
      const hint = `${suggest(type, [...BUILT_IN[kind].keys(), ...this.#imported[kind].keys()])} A class of your own must be exported by one of the imports.`;
      return errors.add(
        typeNode!,
        `There is no ${kind} type ${shownKey(type)}.`,
        hint,
        'UNKNOWN_TYPE',
      );
    }
    const before = errors.count;
    const given = members.get('options');
    const options = builtIn ? this.#knownOptions(given, type, builtIn) : this.#anyOptions(given);
    return options && errors.count === before && !isInvalid(options)
      ? { type, Class, options }
      : undefined;
  }

  #knownOptions(
    node: YamlNode | undefined,
    type: string,
    builtIn: BuiltInComponent,
  ): Data | undefined {
    const reader = this.#reader;
    const names = Object.keys(builtIn.options);
    const options: Data = {};
    for (const [name, value] of reader.context.errors.members(
      node,
      'options',
      names,
      `an option of ${type}`,
    )) {
      const optionType = builtIn.options[name];
      // Built-in options identify the system, so they are shown and stored, and cannot be secrets.
      const field =
        optionType === 'duration' ? { type: t.duration } : optionType === 'flag' ? FLAG : TEXT;
      const isPath = optionType === 'path';
      if (needsRun(value, reader.context.scope))
        setKey(options, name, readDeferredOption(reader, value, field, name, isPath));
      else
        setKey(
          options,
          name,
          isPath ? reader.path(value, name) : reader.constant(value, field, name),
        );
    }
    return Object.values(options).includes(undefined) ? undefined : options;
  }

  #anyOptions(node: YamlNode | undefined): Data | undefined {
    const options = (node && this.#reader.read(node, UNTYPED, { path: 'options' })) ?? {};
    if (isPlainObject(options)) return options;
    if (isOutput(options) && isInvalid(options)) return undefined;
    return this.#reader.context.errors.add(node!, 'options must be a map.');
  }

  /** Calls the constructor with the real values of any secrets. If there are some, its error is withheld. */
  #construct(
    kind: ComponentKind,
    node: YamlNode,
    declared: ComponentWithClass,
    extra: Data,
  ): object | undefined {
    const { type, Class, options } = declared;
    const connections = this.#connectionOptions(kind, node, declared);
    if (!connections) return undefined;
    const { errors } = this.#reader.context;
    const { values, secrets } = resolveExpected(OPTIONS, { options }, NO_RESOLVER);
    if (!isKnown(values)) return undefined;
    try {
      const made = new Class({ ...(values.options as Data), ...connections, ...extra });
      if (kindOf(made) === 'connection' && (made as Connection).name !== extra.name)
        return errors.add(
          node,
          `The connection ${type} does not have the name given beside its type.`,
          'Keep name out of options. Its constructor must pass the name on to super().',
        );
      if (secrets.length > 0) hide(made, DECLARED_OPTIONS, options);
      componentConfigs.set(made, { type, options });
      return made;
    } catch (error) {
      if (secrets.length === 0 && error instanceof TrueupError)
        return errors.addThrown(node, error);
      const reason =
        secrets.length > 0
          ? 'the message is withheld, because they hold a secret'
          : messageOf(error);
      return errors.add(
        node,
        `${type} refused its options: ${reason}.`,
        undefined,
        'INVALID_OPTION',
      );
    }
  }
}
