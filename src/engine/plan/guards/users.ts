import { addTo } from '../../../core/objects.js';
import type { Node } from '../../../graph/graph.js';
import { textOfKey, type InventoryEntry } from '../../../inventory/entry.js';
import { objectKeyOf } from '../../../inventory/stored-tasks.js';
import { classOf, schemaOf } from '../../../model/task-type.js';
import { isSkipped, type AnyObservation } from '../../observe/observation.js';
import type { Run } from '../../run/run.js';
import type { DeleteTarget } from '../delete-target.js';
import type { DeclaredTask, Orphan } from '../orphans/orphan.js';
import {
  declaredReferences,
  foundReferences,
  mayPointAt,
  referenceIdOf,
  type FoundReference,
} from '../references.js';

/** One object's reference to another. */
export type Use = {
  readonly key: string;
  readonly field: string;
  /** The user cannot outlive what it refers to. */
  readonly fixed: boolean;
  /** The user's own step, if it has one, leaves the reference as it is. */
  readonly remains: boolean;
} & (
  | { readonly task: DeclaredTask; readonly entry?: undefined }
  | { readonly task?: undefined; readonly entry: InventoryEntry }
);

/** An object that may be in use. */
export interface Used extends DeleteTarget {
  readonly entry: InventoryEntry | undefined;
  /** Its task, if it is still declared. */
  readonly node: Node | undefined;
}

/** Says which of the objects that a run has read refer to a given one. */
export class Users {
  readonly #byId = new Map<string, [FoundReference, Use][]>();
  /** Where found data does not say what a field points at, the declaration has to. */
  readonly #byNode = new Map<Node, Use[]>();
  /** By what they are recorded as lying within, the objects that the run has not read. */
  readonly #byContainer = new Map<string, Use[]>();

  constructor(
    private readonly run: Pick<Run, 'graph' | 'matcher' | 'inventory'>,
    tasks: readonly DeclaredTask[],
    orphans: readonly Orphan[],
  ) {
    for (const task of tasks) this.#addTask(task);
    const read = new Set([
      ...tasks.flatMap(({ observation: { key, unread } }) =>
        unread ? [] : run.inventory.slotOf(key),
      ),
      ...orphans.flatMap(({ entry, target, fate }) =>
        target || fate === 'gone' ? entry.slot : [],
      ),
    ]);
    for (const entry of run.inventory.entries) {
      const use = { key: entry.task, field: 'identity', fixed: true, remains: true, entry };
      for (const container of read.has(entry.slot) ? [] : (entry.liesIn ?? []))
        addTo(this.#byContainer, textOfKey(container), use);
    }
    for (const { entry, target, declaredAs } of orphans) {
      if (!target || declaredAs) continue;
      const { table } = schemaOf(classOf(target.instance));
      for (const reference of foundReferences(table, {
        ...target.instance,
        ...target.actual.values,
      }))
        this.#add(reference, { ...reference, key: entry.task, remains: true, entry });
    }
  }

  of({ instance, actual, entry, node }: Used): Use[] {
    const id = referenceIdOf(instance, actual.values);
    const connection = node ? node.connection : entry?.connection;
    const isOnSameSystem = ({ task, entry: other }: Use): boolean =>
      task && entry
        ? this.run.matcher.sameSystem(entry, task.observation)
        : (task ? task.observation.node : other).connection === connection;
    const found = ((id !== undefined && this.#byId.get(id)) || [])
      .filter(([reference, use]) => mayPointAt(reference, classOf(instance)) && isOnSameSystem(use))
      .map(([, use]) => use);
    const contents =
      this.#byContainer.size > 0 &&
      this.#byContainer.get(textOfKey(objectKeyOf(instance, actual.values)));
    return [
      ...found,
      ...(contents || []).filter(isOnSameSystem),
      ...((node && this.#byNode.get(node)) ?? []),
    ].filter((use) =>
      use.task ? use.task.observation.node !== node : use.entry.slot !== entry?.slot,
    );
  }

  #add(reference: FoundReference, use: Use): void {
    addTo(this.#byId, reference.id, [reference, use]);
  }

  #addTask(task: DeclaredTask): void {
    const { action, observation, changes } = task;
    const { key, node, schema, actual } = observation;
    if (!actual && !isSkipped(observation)) return;
    const declared = declaredReferences(this.run.graph, node);
    const found = actual ? foundReferences(schema.table, actual.values, declared) : [];
    const isKept = action !== 'delete' && action !== 'replace';
    const later =
      action === 'update' && changes && found.length > 0
        ? new Set(foundReferences(schema.table, changes.merged, declared).map(keyOf))
        : undefined;
    for (const reference of found) {
      const remains = isKept && (later?.has(keyOf(reference)) ?? true);
      this.#add(reference, { ...reference, key, remains, task });
    }
    for (const { node: other, field, fixed } of declared) {
      if (actual?.values[field] !== undefined || !(fixed || isUnread(observation))) continue;
      addTo(this.#byNode, other, { key, field, fixed, remains: isKept, task });
    }
  }
}

/** Objects of two types may have one name, so an ID alone does not tell a reference. */
const keyOf = ({ field, id }: FoundReference): string => `${field}\0${id}`;

const isUnread = ({ unread }: AnyObservation): boolean => unread !== undefined;
