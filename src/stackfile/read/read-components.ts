import { kindOf } from '../../core/brands.js';
import { messageOf, TrueupError } from '../../core/errors.js';
import { makeTable } from '../../core/field-table.js';
import { isPlainObject, setKey, type Data } from '../../core/objects.js';
import type { InventoryStore } from '../../core/store.js';
import { suggest } from '../../core/text.js';
import { Connection, connectionKey, kindOfConnection, type Target } from '../../model/connection.js';
import { isOutput } from '../../values/output.js';
import { NO_RESOLVER, resolveExpected } from '../../values/resolve.js';
import { isKnown } from '../../values/scan.js';
import { t } from '../../values/types.js';
import type { Imported, Maker } from './imports.js';
import type { Members } from './error-collector.js';
import { shownKey, type YamlNode } from '../yaml/nodes.js';
import type { ValueReader } from './read-value.js';
import { isFaulty, TEXT, UNTYPED } from './context.js';
import { BUILT_IN, descriptions, type BuiltIn, type Described, type Role } from '../format/components.js';

const OPTIONS = makeTable('options', new Map([['options', UNTYPED]]));

/** Holds the name of a connection that is faulty or needs a secret, so that checking can go on. */
class Unmade extends Connection {
  async target(): Promise<Target> {
    throw new TrueupError('INTERNAL', 'A stack that was only checked cannot be run.');
  }
}

interface Declared extends Described {
  readonly Class: Maker;
}

/** Reads the connections and the inventory of a stack file. */
export class SystemReader {
  readonly connections: Connection[] = [];
  readonly #reader: ValueReader;
  readonly #imported: Imported;

  constructor(reader: ValueReader, imported: Imported) {
    this.#reader = reader;
    this.#imported = imported;
  }

  async connection(node: YamlNode): Promise<void> {
    const { mistakes } = this.#reader.scope;
    const members = mistakes.members(node, 'a connection', ['type', 'name', 'options']);
    const name = this.#reader.text(members.get('name'), 'name');
    const named = name === undefined ? {} : { name };
    const declared = await this.#declared('connection', node, members);
    const made = declared && (this.#make(node, declared, named) as Connection | undefined);
    const connection = made ?? (name && mistakes.attempt(node, () => new Unmade(named)));
    if (!connection) return;
    const key = connectionKey(connection);
    if (!this.connections.some((other) => connectionKey(other) === key))
      this.connections.push(connection);
    else if (made)
      mistakes.add(
        node,
        `The connection ${key} is declared twice.`,
        'Give each a name of its own.',
      );
  }

  async inventory(node: YamlNode): Promise<InventoryStore | undefined> {
    const members = this.#reader.scope.mistakes.members(node, 'the inventory', ['type', 'options']);
    const declared = await this.#declared('inventory', node, members);
    if (!declared) return undefined;
    const extra =
      declared.type === 'kubernetes' ? this.#cluster(node, declared.options.connection) : {};
    return extra && (this.#make(node, declared, extra) as InventoryStore | undefined);
  }

  /** The inventory never falls back to the current context if the file declares a cluster. */
  #cluster(node: YamlNode, name: unknown): Data | undefined {
    const clusters = this.connections.filter(
      (one) => one instanceof Unmade || kindOfConnection(one) === 'kubernetes',
    );
    const connection = clusters.find((one) => one.name === name);
    if (connection) return { connection };
    if (name === undefined && clusters.every((one) => one instanceof Unmade)) return {};
    return this.#reader.scope.mistakes.add(
      node,
      "The inventory's connection option must name one of the stack's kubernetes connections.",
      suggest(
        typeof name === 'string' ? name : '',
        clusters.flatMap((one) => one.name ?? []),
      ),
      'NO_CONNECTION',
    );
  }

  async #declared(role: Role, node: YamlNode, members: Members): Promise<Declared | undefined> {
    const { mistakes } = this.#reader.scope;
    const typeNode = mistakes.need(node, members, 'type', `The ${role}`);
    const type = this.#reader.text(typeNode, 'type');
    if (type === undefined) return undefined;
    const builtIn = BUILT_IN[role].get(type);
    const Class = builtIn ? await builtIn.load() : this.#imported[role].get(type);
    if (!Class) {
      if (!this.#imported.complete) return undefined;
      const hint = `${suggest(type, [...BUILT_IN[role].keys(), ...this.#imported[role].keys()])} A class of your own must be exported by one of the imports.`;
      return mistakes.add(
        typeNode!,
        `There is no ${role} type ${shownKey(type)}.`,
        hint,
        'UNKNOWN_TYPE',
      );
    }
    const before = mistakes.count;
    const given = members.get('options');
    const options = builtIn ? this.#knownOptions(given, type, builtIn) : this.#anyOptions(given);
    return options && mistakes.count === before && !isFaulty(options)
      ? { type, Class, options }
      : undefined;
  }

  #knownOptions(node: YamlNode | undefined, type: string, builtIn: BuiltIn): Data | undefined {
    const reader = this.#reader;
    const names = Object.keys(builtIn.options);
    const options: Data = {};
    for (const [name, value] of reader.scope.mistakes.members(
      node,
      'options',
      names,
      `an option of ${type}`,
    )) {
      const kind = builtIn.options[name];
      // These name the system, and so are shown in plans and stored.
      const field = kind === 'duration' ? { type: t.duration } : TEXT;
      setKey(
        options,
        name,
        kind === 'path' ? reader.path(value, name) : reader.fixed(value, field, name),
      );
    }
    return Object.values(options).includes(undefined) ? undefined : options;
  }

  #anyOptions(node: YamlNode | undefined): Data | undefined {
    const options = (node && this.#reader.read(node, UNTYPED, { path: 'options' })) ?? {};
    if (isPlainObject(options)) return options;
    if (isOutput(options) && isFaulty(options)) return undefined;
    return this.#reader.scope.mistakes.add(node!, 'options must be a map.');
  }

  /** A constructor gets the real values of secrets, so then its own words are not passed on. */
  #make(node: YamlNode, { type, Class, options }: Declared, extra: Data): object | undefined {
    const { mistakes } = this.#reader.scope;
    const { values, secrets } = resolveExpected(OPTIONS, { options }, NO_RESOLVER);
    if (!isKnown(values)) return undefined;
    try {
      const made = new Class({ ...(values.options as Data), ...extra });
      if (kindOf(made) === 'connection' && (made as Connection).name !== extra.name)
        return mistakes.add(
          node,
          `The connection ${type} does not have the name given beside its type.`,
          'Keep name out of options. Its constructor must pass the name on to super().',
        );
      descriptions.set(made, { type, options });
      return made;
    } catch (error) {
      if (secrets.length === 0 && error instanceof TrueupError) return mistakes.caught(node, error);
      const reason =
        secrets.length > 0
          ? 'the message is withheld, because they hold a secret'
          : messageOf(error);
      return mistakes.add(
        node,
        `${type} refused its options: ${reason}.`,
        undefined,
        'INVALID_OPTION',
      );
    }
  }
}
