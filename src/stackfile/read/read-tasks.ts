import { getKey } from '../../core/objects.js';
import type { Connection } from '../../model/connection.js';
import { declaredAt, labelOf, finishDeclaration, siteOfTask } from '../../model/declare.js';
import { mappingsOf } from '../../model/field-mapping.js';
import { sameDeclaration } from '../../model/same-declaration.js';
import { keyFor, type Stack } from '../../model/stack.js';
import { classOf, schemaOf, typeNameOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import { TASK_OPTIONS } from '../format/task-options.js';
import { TASK_SOURCES, type TaskSource } from '../format/task-sources.js';
import { taskClass, unknownTypeHint } from './imports.js';
import type { Members } from './error-collector.js';
import { shownKey, type YamlNode } from '../yaml/nodes.js';
import { readFields } from './read-fields.js';
import { readSource } from './read-source.js';
import type { ValueReader } from './read-value.js';
import { isInvalid } from './context.js';
import type { TaskIndex } from './task-index.js';
import { readTaskOptions } from './read-task-options.js';

const isSet = (value: unknown): boolean => value !== undefined;

interface PendingTask {
  readonly node: YamlNode;
  readonly options: Members;
  /** Undefined where an error keeps the task out of the stack. */
  readonly key: string | undefined;
  readonly task: Task | undefined;
  /** Undefined for a task from a task source, whose fields are already set. */
  readonly fields: YamlNode | undefined;
}

/** Reads the `tasks` of a file. All are constructed before any fields are read, so a reference may point forwards. */
export class TaskReader {
  readonly #pending: PendingTask[] = [];
  readonly #fromSources = new Map<string, Task>();
  readonly #reader: ValueReader;
  readonly #index: TaskIndex;
  readonly #knowsAllTypes: boolean;

  constructor(reader: ValueReader, index: TaskIndex, knowsAllTypes: boolean) {
    this.#reader = reader;
    this.#index = index;
    index.acceptsReferences = true;
    this.#knowsAllTypes = knowsAllTypes;
  }

  async declare(node: YamlNode, connections: readonly Connection[]): Promise<void> {
    const { errors } = this.#reader.context;
    errors.task = undefined;
    const source = TASK_SOURCES.find(({ key }) => node.kind === 'map' && node.entries.has(key));
    const members = source
      ? errors.members(node, `An entry for ${source.key}`, [
          source.key,
          ...Object.keys(source.settings),
          'options',
        ])
      : errors.members(node, 'A task', ['type', 'name', 'fields', 'options']);
    const options = errors.members(
      members.get('options'),
      'options',
      Object.keys(TASK_OPTIONS),
      'a task option',
    );
    const connection = this.#reader.text(options.get('connection'), 'connection');
    if (!source) return this.#task(node, members, options, connection);
    const tasks = await readSource(this.#reader, source, members, connections, connection);
    this.#source(source, members.get(source.key)!, tasks, options, connection);
  }

  async #task(
    node: YamlNode,
    members: Members,
    options: Members,
    connection: string | undefined,
  ): Promise<void> {
    const { errors } = this.#reader.context;
    const typeNode = errors.required(node, members, 'type', 'The task');
    const type = this.#reader.text(typeNode, 'type');
    const name = this.#reader.text(errors.required(node, members, 'name', 'The task'), 'name');
    const Class = type === undefined ? undefined : await taskClass(type);
    if (type !== undefined && !Class && this.#knowsAllTypes) {
      const detail = `There is no task type ${shownKey(type)}.`;
      errors.add(typeNode!, detail, unknownTypeHint(type), 'UNKNOWN_TYPE');
    }
    const { file, line } = node.site;
    const task =
      Class &&
      errors.attempt(node, () => {
        schemaOf(Class);
        return declaredAt({ file, line }, () => Object.assign(new Class(), { name: name ?? '?' }));
      });
    const key = type && name && keyFor(type, name, connection);
    if (type && !name) this.#index.ignoreMissing((other) => other.startsWith(`${type}/`));
    if (name && !Class)
      this.#index.ignoreMissing((other) => other.endsWith(keyFor('', name, connection)));
    errors.task = key;
    const unique = key && this.#index.declare(key, node.site, task);
    const fields = members.get('fields') ?? { kind: 'map', site: node.site, entries: new Map() };
    this.#pending.push({ node, options, key: unique ? key : undefined, task, fields });
  }

  #source(
    source: TaskSource,
    node: YamlNode,
    tasks: readonly Task[],
    options: Members,
    connection: string | undefined,
  ): void {
    const { errors, budget } = this.#reader.context;
    if (tasks.length === 0) this.#index.ignoreMissing((key) => key.startsWith(`${source.pack}.`));
    for (const task of tasks) {
      budget.spendOnData(node, Object.values(task).filter(isSet));
      const key = (errors.task = keyFor(typeNameOf(classOf(task)), task.name, connection));
      // Two releases of a chart both bring its definitions.
      const earlier = this.#fromSources.get(key);
      if (!earlier) this.#fromSources.set(key, task);
      if (
        (earlier && sameDeclaration(earlier, task)) ||
        this.#index.declare(key, siteOfTask(task)!, task)
      )
        this.#pending.push({ node, options, key, task, fields: undefined });
    }
  }

  /** Reads fields and options, and adds the tasks. Returns the keys of those with errors. */
  addTo(stack: Stack): Set<string> {
    const reader = this.#reader;
    const { errors } = reader.context;
    const invalid = new Set<PendingTask>();
    const each = (work: (pending: PendingTask) => void): void => {
      for (const pending of this.#pending) {
        const before = errors.count;
        errors.task = pending.key ?? (pending.task && labelOf(pending.task));
        errors.attempt(pending.node, () => work(pending));
        if (errors.count > before) invalid.add(pending);
      }
    };
    each(({ task, fields }) => {
      if (task && fields)
        readFields(reader, fields, schemaOf(classOf(task)).table, { path: '' }, task);
    });
    each(({ task, fields, options, key }) => {
      if (task && fields) this.#checkCollections(task, fields);
      const valid = readTaskOptions(reader, options, task);
      if (task && key) stack.add(task, valid);
    });
    for (const { task, fields } of this.#pending) if (task && fields) finishDeclaration(task);
    this.#index.reportCycles();
    errors.task = undefined;
    return new Set([...invalid].flatMap(({ key }) => key ?? []));
  }

  /** Finds the errors that no single item shows, such as two items with the same key. */
  #checkCollections(task: Task, fields: YamlNode): void {
    if (fields.kind !== 'map') return;
    for (const { field, key } of mappingsOf(schemaOf(classOf(task)).table)) {
      const node = (fields.entries.get(key) ?? fields.entries.get(field.name))?.value;
      const value = getKey(task, field.name);
      if (node && node.kind !== 'scalar' && !isInvalid(value))
        this.#reader.check(node, field, value, { path: key });
    }
  }
}
