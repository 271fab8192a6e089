import { getKey } from '../../core/objects.js';
import type { Site } from '../../core/site.js';
import {
  declaredAt,
  labelOf,
  finishDeclaration,
  isLookup,
  markAsLookup,
  siteOfTask,
} from '../../model/declare.js';
import { mappingsOf } from '../../model/field-mapping.js';
import { sameDeclaration } from '../../model/same-declaration.js';
import { keyFor } from '../../model/stack.js';
import type { AddOptions } from '../../model/task-options.js';
import { classOf, schemaOf, typeNameOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import { LOOKUP_OPTIONS, TASK_OPTIONS } from '../format/task-options.js';
import { TASK_SOURCES, type TaskSource } from '../format/task-sources.js';
import { taskClass, unknownTypeHint } from './imports.js';
import type { Members } from './error-collector.js';
import { shownKey, type YamlNode } from '../yaml/nodes.js';
import { readFields } from './read-fields.js';
import { readSource, type SourceConnections } from './read-source.js';
import type { ValueReader } from './read-value.js';
import { inScope, isInvalid } from './context.js';
import type { FileScope } from './composition/file-scope.js';
import type { ScopeReader } from './composition/read-scopes.js';
import type { TaskIndex } from './task-index.js';
import { readTaskOptions } from './read-task-options.js';

const isSet = (value: unknown): boolean => value !== undefined;

interface PendingTask {
  readonly node: YamlNode;
  readonly scope: FileScope;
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
  readonly #scopes: ScopeReader;
  readonly #knowsAllTypes: boolean;
  readonly #invalid = new Set<PendingTask>();
  readonly #options = new Map<PendingTask, AddOptions>();
  #sites: Map<string, Site> | undefined;

  constructor(reader: ValueReader, index: TaskIndex, scopes: ScopeReader, knowsAllTypes: boolean) {
    this.#scopes = scopes;
    this.#reader = reader;
    this.#index = index;
    index.acceptsReferences = true;
    this.#knowsAllTypes = knowsAllTypes;
  }

  /** Reads the entries of a `tasks` list as far as their keys, and those of the scopes in it. */
  async declare(nodes: readonly YamlNode[], connections: SourceConnections): Promise<void> {
    const { context } = this.#reader;
    const outer = context.scope;
    for (const node of nodes) {
      context.errors.task = undefined;
      const has = (key: string): boolean => node.kind === 'map' && node.entries.has(key);
      const source = TASK_SOURCES.find(({ key }) => has(key));
      const other = source || has('type') ? undefined : ['scope', 'lookup'].find(has);
      if (other === 'scope') {
        const [scope, entries] = this.#scopes.declare(node);
        context.scope = scope;
        await this.declare(entries, connections);
        context.scope = outer;
      } else await this.#entry(node, source, other === 'lookup', connections);
    }
    context.errors.task = undefined;
  }

  async #entry(
    node: YamlNode,
    source: TaskSource | undefined,
    lookup: boolean,
    connections: SourceConnections,
  ): Promise<void> {
    const { errors, scope } = this.#reader.context;
    const members = source
      ? errors.members(node, `An entry for ${source.key}`, [
          source.key,
          ...Object.keys(source.settings),
          'options',
        ])
      : errors.members(node, lookup ? 'A lookup' : 'A task', [
          lookup ? 'lookup' : 'type',
          'name',
          'fields',
          'options',
        ]);
    const options = errors.members(
      members.get('options'),
      'options',
      lookup ? LOOKUP_OPTIONS : Object.keys(TASK_OPTIONS),
      lookup ? 'an option of a lookup' : 'a task option',
    );
    const connection =
      this.#reader.text(options.get('connection'), 'connection') ?? scope.connection;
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
    const { context } = this.#reader;
    const { errors, scope } = context;
    const lookup = members.get('lookup');
    if (lookup) context.isComposed = true;
    const typeNode = lookup ?? errors.required(node, members, 'type', 'The task');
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
    if (task && lookup) markAsLookup(task);
    const key = type && name && keyFor(type, name, connection);
    if (type && !name) this.#index.ignoreMissing((other) => other.startsWith(`${type}/`));
    if (name && !Class)
      this.#index.ignoreMissing((other) => other.endsWith(keyFor('', name, connection)));
    errors.task = key;
    const unique = key && this.#index.declare(key, node.site, task, scope);
    const fields = members.get('fields') ?? { kind: 'map', site: node.site, entries: new Map() };
    context.budget.spend(node, scope.waits);
    this.#pending.push({ node, scope, options, key: unique ? key : undefined, task, fields });
  }

  #source(
    source: TaskSource,
    node: YamlNode,
    tasks: readonly Task[],
    options: Members,
    connection: string | undefined,
  ): void {
    const { errors, budget, scope } = this.#reader.context;
    if (tasks.length === 0) this.#index.ignoreMissing((key) => key.startsWith(`${source.pack}.`));
    for (const task of tasks) {
      budget.spendOnData(node, Object.values(task).filter(isSet));
      budget.spend(node, scope.waits);
      const key = (errors.task = keyFor(typeNameOf(classOf(task)), task.name, connection));
      // Two releases of a chart both bring its definitions.
      const earlier = this.#fromSources.get(`${scope.path} ${key}`);
      if (!earlier) this.#fromSources.set(`${scope.path} ${key}`, task);
      if (
        (earlier && sameDeclaration(earlier, task)) ||
        this.#index.declare(key, siteOfTask(task)!, task, scope)
      )
        this.#pending.push({ node, scope, options, key, task, fields: undefined });
    }
  }

  /** Reads fields and options. Call it once all keys are known. */
  readValues(): void {
    const reader = this.#reader;
    this.#each(this.#pending, ({ task, fields }) => {
      if (task && fields)
        readFields(reader, fields, schemaOf(classOf(task)).table, { path: '' }, task);
    });
    this.#each(this.#pending, (pending) => {
      const { task, fields, options } = pending;
      if (task && fields) this.#checkCollections(task, fields);
      this.#options.set(pending, readTaskOptions(reader, options, task));
    });
    for (const { task, fields } of this.#pending) if (task && fields) finishDeclaration(task);
    this.#index.reportCycles();
    reader.context.errors.task = undefined;
  }

  /** Adds the tasks to their scopes. Returns the keys of those with errors. */
  addAll(): Set<string> {
    const invalidKeys = (): Set<string> =>
      new Set([...this.#invalid].flatMap(({ key }) => key ?? []));
    const add = (pending: PendingTask): void => {
      const { task, key, scope } = pending;
      if (task && key) scope.made!.add(task, this.#options.get(pending));
    };
    // Merging compares references by their keys, so every key is added before any is merged.
    const [seen, firsts, others] = [new Set<unknown>(), [] as PendingTask[], [] as PendingTask[]];
    for (const pending of this.#pending) {
      (seen.has(pending.key) ? others : firsts).push(pending);
      seen.add(pending.key);
    }
    this.#each(firsts, add);
    // A value with an error would conflict with any other.
    const invalid = invalidKeys();
    this.#each(
      others.filter(({ key = '' }) => !invalid.has(key)),
      add,
    );
    return invalidKeys();
  }

  /** For an error that names a task and a line: that place, with its column. */
  columnedSite(key: string | undefined, site: Site): Site {
    this.#sites ??= new Map(
      this.#pending.map(({ key, node: { site } }) => [`${site.file}:${site.line} ${key}`, site]),
    );
    return this.#sites.get(`${site.file}:${site.line} ${key}`) ?? site;
  }

  #each(tasks: readonly PendingTask[], work: (pending: PendingTask) => void): void {
    const { context } = this.#reader;
    const { errors } = context;
    for (const pending of tasks) {
      const { key, task, node, scope } = pending;
      const before = errors.count;
      errors.task = key ?? (task && labelOf(task));
      this.#index.recordsEdges = !task || !isLookup(task);
      errors.attempt(node, () => inScope(context, scope, () => work(pending)));
      if (errors.count > before) this.#invalid.add(pending);
    }
    errors.task = undefined;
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
