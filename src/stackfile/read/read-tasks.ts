import { TrueupError } from '../../core/errors.js';
import { getKey, type Data } from '../../core/objects.js';
import { suggest } from '../../core/text.js';
import { declaredAt, labelOf, settleTask, siteOfTask } from '../../model/declare.js';
import { keyFor, type Stack } from '../../model/stack.js';
import { classOf, schemaOf, typeNameOf, typeNames } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import { loadPack } from '../../model/packs.js';
import { taskClass } from './imports.js';
import type { Members } from './error-collector.js';
import { shownKey, type YamlNode } from '../yaml/nodes.js';
import type { ValueReader } from './read-value.js';
import { isFaulty } from './context.js';
import type { TaskIndex } from './task-index.js';
import { readTaskOptions, TASK_OPTIONS } from './read-task-options.js';

interface Entry {
  readonly node: YamlNode;
  readonly options: Members;
  /** Undefined where a mistake keeps the task out of the stack. */
  readonly key: string | undefined;
  readonly task: Task | undefined;
  /** Undefined for a manifest, which is complete. */
  readonly fields: YamlNode | undefined;
}

/** Reads the `tasks` of a file. All are made before any is filled, so they may come in any order. */
export class TaskReader {
  readonly #entries: Entry[] = [];
  readonly #reader: ValueReader;
  readonly #index: TaskIndex;
  readonly #knowsAllTypes: boolean;

  constructor(reader: ValueReader, index: TaskIndex, knowsAllTypes: boolean) {
    this.#reader = reader;
    this.#index = index;
    index.open = true;
    this.#knowsAllTypes = knowsAllTypes;
  }

  async declare(node: YamlNode): Promise<void> {
    const { mistakes } = this.#reader.scope;
    mistakes.task = undefined;
    const isManifests = node.kind === 'map' && node.entries.has('manifests');
    const members = isManifests
      ? mistakes.members(node, 'an entry for manifests', ['manifests', 'options'])
      : mistakes.members(node, 'a task', ['type', 'name', 'fields', 'options']);
    const options = mistakes.members(
      members.get('options'),
      'options',
      Object.keys(TASK_OPTIONS),
      'a task option',
    );
    const connection = this.#reader.text(options.get('connection'), 'connection');
    if (isManifests) await this.#manifests(members.get('manifests')!, options, connection);
    else await this.#task(node, members, options, connection);
  }

  async #task(
    node: YamlNode,
    members: Members,
    options: Members,
    connection: string | undefined,
  ): Promise<void> {
    const { mistakes } = this.#reader.scope;
    const typeNode = mistakes.need(node, members, 'type', 'The task');
    const type = this.#reader.text(typeNode, 'type');
    const name = this.#reader.text(mistakes.need(node, members, 'name', 'The task'), 'name');
    const Class = type === undefined ? undefined : await taskClass(type);
    if (type !== undefined && !Class && this.#knowsAllTypes) {
      const short = typeNames().find((one) => one.endsWith(`.${type}`));
      const hint = short ? `Did you mean ${short}?` : suggest(type, typeNames().sort());
      const advice = hint.startsWith('Did')
        ? hint
        : `List the module that defines it under imports. trueup types shows the built-in ones.`;
      mistakes.add(typeNode!, `There is no task type ${shownKey(type)}.`, advice, 'UNKNOWN_TYPE');
    }
    const { file, line } = node.site;
    const task =
      Class &&
      mistakes.attempt(node, () => {
        schemaOf(Class);
        return declaredAt({ file, line }, () => Object.assign(new Class(), { name: name ?? '?' }));
      });
    const key = type && name && keyFor(type, name, connection);
    if (type && !name) this.#index.doubt((other) => other.startsWith(`${type}/`));
    if (name && !Class) this.#index.doubt((other) => other.endsWith(keyFor('', name, connection)));
    mistakes.task = key;
    const unique = key && this.#index.declare(key, node.site, task);
    const fields = members.get('fields') ?? { kind: 'map', site: node.site, entries: new Map() };
    this.#entries.push({ node, options, key: unique ? key : undefined, task, fields });
  }

  async #manifests(
    node: YamlNode,
    options: Members,
    connection: string | undefined,
  ): Promise<void> {
    const { mistakes, onRead } = this.#reader.scope;
    const path = this.#reader.path(node, 'manifests');
    let tasks: Task[] = [];
    try {
      const { manifests } = (await loadPack('kubernetes')) as Data & {
        manifests(this: void, path: string): Task[];
      };
      if (path !== undefined) onRead(path);
      if (path !== undefined) tasks = manifests(path);
    } catch (error) {
      const all = error instanceof TrueupError && error.errors.length > 0 ? error.errors : [error];
      for (const one of all) {
        if (one instanceof TrueupError && one.site) mistakes.keep(one);
        else mistakes.caught(node, one);
      }
    }
    if (tasks.length === 0) this.#index.doubt((key) => key.startsWith('kubernetes.'));
    for (const task of tasks) {
      const key = (mistakes.task = keyFor(typeNameOf(classOf(task)), task.name, connection));
      if (this.#index.declare(key, siteOfTask(task)!, task))
        this.#entries.push({ node, options, key, task, fields: undefined });
    }
  }

  /** Reads fields and options, and adds the tasks. Returns the keys of those with mistakes. */
  addTo(stack: Stack): Set<string> {
    const reader = this.#reader;
    const { mistakes } = reader.scope;
    const faulty = new Set<Entry>();
    const each = (work: (entry: Entry) => void): void => {
      for (const entry of this.#entries) {
        const before = mistakes.count;
        mistakes.task = entry.key ?? (entry.task && labelOf(entry.task));
        mistakes.attempt(entry.node, () => work(entry));
        if (mistakes.count > before) faulty.add(entry);
      }
    };
    each(({ task, fields }) => {
      if (task && fields) reader.fields(fields, schemaOf(classOf(task)).table, { path: '' }, task);
    });
    each(({ task, fields, options, key }) => {
      if (task && fields) this.#checkWholes(task, fields);
      const valid = readTaskOptions(reader, options, task);
      if (task && key) stack.add(task, valid);
    });
    for (const { task, fields } of this.#entries) if (task && fields) settleTask(task);
    this.#index.reportCycles();
    mistakes.task = undefined;
    return new Set([...faulty].flatMap(({ key }) => key ?? []));
  }

  /** What no single value shows, such as two items with one key. */
  #checkWholes(task: Task, fields: YamlNode): void {
    if (fields.kind !== 'map') return;
    for (const field of schemaOf(classOf(task)).table.fields) {
      const node = fields.entries.get(field.name)?.value;
      const value = getKey(task, field.name);
      if (node && node.kind !== 'scalar' && !isFaulty(value))
        this.#reader.check(node, field, value, { path: field.name });
    }
  }
}
