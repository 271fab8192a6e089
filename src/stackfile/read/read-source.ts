import { TrueupError } from '../../core/errors.js';
import { isPlainObject, type Data } from '../../core/objects.js';
import { kindOfConnection, type Connection } from '../../model/connections/connection.js';
import type { SettingType, SourceEntry } from '../../model/packs.js';
import type { Task } from '../../model/task.js';
import { isOutput } from '../../values/output.js';
import { t } from '../../values/types.js';
import { FLAG, UNTYPED } from '../format/fields.js';
import type { TaskSource } from '../format/task-sources.js';
import type { YamlNode } from '../yaml/nodes.js';
import { isInvalid } from './context.js';
import type { Members } from './error-collector.js';
import type { ValueReader } from './read-value.js';

function readSetting(
  reader: ValueReader,
  node: YamlNode,
  type: SettingType,
  name: string,
): unknown {
  const { errors } = reader.context;
  if (type === 'text') return reader.text(node, name);
  if (type === 'flag') return reader.constant(node, FLAG, name);
  if (type === 'texts') return reader.constant(node, { type: t.list(t.string) }, name);
  if (type === 'paths') return errors.items(node, name).map((item) => reader.path(item, name));
  const value = reader.read(node, UNTYPED, { path: name }) ?? (type === 'map' ? {} : []);
  if (isOutput(value) || (type === 'map' ? isPlainObject(value) : Array.isArray(value)))
    return value;
  return errors.add(node, `${name} must be a ${type}.`);
}

/** The connections of a file, as far as they are known while its tasks are declared. */
export interface SourceConnections {
  readonly connections: readonly Connection[];
  /** Those that only a run makes. */
  readonly waiting: readonly { readonly name: string }[];
}

/** A file with a mistake may have lost the connection that it meant, so it reaches no system. */
function connectionOf(
  { context }: ValueReader,
  source: TaskSource,
  { connections }: SourceConnections,
  name: string | undefined,
): SourceEntry['connection'] {
  if (context.validateOnly || context.errors.count > 0) return null;
  const ofPack = connections.filter((one) => source.connections.includes(kindOfConnection(one)));
  if (ofPack.length === 0 && name === undefined) return undefined;
  return ofPack.find((one) => one.name === name) ?? null;
}

/** A chart asks its connection for these, and would otherwise be rendered on a guess. */
function lackedWhileWaiting(source: TaskSource, settings: Data): string | undefined {
  if (settings.clusterCapabilities === true)
    return 'Give kubeVersion and apiVersions in place of clusterCapabilities.';
  return 'clusterCapabilities' in source.settings && settings.namespace === undefined
    ? 'Give it a namespace.'
    : undefined;
}

/** The tasks of an entry for a task source, on the connection of that name. None after an error. */
export async function readSource(
  reader: ValueReader,
  source: TaskSource,
  members: Members,
  connections: SourceConnections,
  connectionName: string | undefined,
): Promise<Task[]> {
  const { errors, onRead } = reader.context;
  const [node, before] = [members.get(source.key)!, errors.count];
  const location = reader.location(node, source.key);
  const settings: Data = {};
  for (const [name, type] of Object.entries(source.settings)) {
    const given = members.get(name);
    if (given) settings[name] = readSetting(reader, given, type, name);
  }
  if (!location || errors.count > before || isInvalid(settings)) return [];
  const waits = connections.waiting.some(({ name }) => name === connectionName);
  const cure = waits ? lackedWhileWaiting(source, settings) : undefined;
  if (cure !== undefined) {
    const detail = `This is rendered while the file is read, before its connection ${connectionName} is made.`;
    return errors.add(node, detail, cure, 'INVALID_OPTION') ?? [];
  }
  const connection = connectionOf(reader, source, connections, connectionName);
  try {
    const readTasks = await source.load();
    return await readTasks({ ...location, settings, connection, onRead });
  } catch (error) {
    const all = error instanceof TrueupError && error.errors.length > 0 ? error.errors : [error];
    for (const one of all) {
      if (one instanceof TrueupError && one.site) errors.addError(one);
      else errors.addThrown(node, one);
    }
    return [];
  }
}
