import { isDeepStrictEqual } from 'node:util';
import { buildChanges, Task, type ImpliedOptions } from '../../../src/index.js';
import { align } from '../apply/diff/align.js';
import { toFields, toObject, type Layout } from '../apply/layout.js';
import { LAST_APPLIED, ManagedFields } from '../apply/diff/managed-fields.js';
import type { ObjectName } from '../apply/object-name.js';
import type { DeclaredObject } from '../apply/order/ordering.js';
import { hasPolicy, impliedOptions } from '../apply/policy/policy.js';
import { groupKind, type Kind } from '../client/discovery.js';
import { lastSegment } from '../client/names.js';
import { mapRecord, omit, textAt, valueAt, type Json } from '../client/plain-data.js';

/** Where the fields that every task has lie in its object. */
const METADATA: Layout = {
  metadata: {
    path: ['metadata'],
    read: (metadata) => omit(metadata as Json, 'managedFields', 'labels', 'annotations'),
  },
  labels: { path: ['metadata', 'labels'] },
  // kubectl's copy of the manifest may hold secrets.
  annotations: {
    path: ['metadata', 'annotations'],
    read: (all) => omit(all as Json, LAST_APPLIED),
  },
};

type Declaring = Task & {
  readonly namespace?: unknown;
  readonly annotations?: unknown;
  readonly metadata?: unknown;
  objectKind(): Kind;
};

/** Translates between a task's fields and its object. It never asks the cluster. */
export class Declaration<T extends Declaring> {
  #layout: Layout | undefined;
  #fields: Json | undefined;

  /** The functions are asked late, since a task gets its values after it is constructed. */
  constructor(
    private readonly task: T,
    private readonly ownLayout: () => Layout,
    private readonly namespaceInName: () => string | undefined,
  ) {}

  get layout(): Layout {
    return (this.#layout ??= { ...this.ownLayout(), ...METADATA });
  }

  /** Cached, because the engine clears ignored fields before an update. */
  get fields(): Json {
    const task = this.task as unknown as Json;
    return (this.#fields ??= mapRecord(this.layout, (_, name) => task[name]));
  }

  /** Undefined for the connection's default. It may be an output until the run resolves it. */
  get namespace(): unknown {
    const { namespace } = this.task;
    return (
      (namespace instanceof Task ? namespace.compareWithId() : namespace) ?? this.namespaceInName()
    );
  }

  get name(): ObjectName {
    return {
      kind: this.task.objectKind(),
      name: lastSegment(this.task.name),
      namespace: this.namespace,
      namespaceInName: this.namespaceInName(),
    };
  }

  get hasPolicy(): boolean {
    return hasPolicy(this.task.annotations ?? valueAt(this.task.metadata, 'annotations'));
  }

  impliedOptions(): ImpliedOptions | undefined {
    if (!this.hasPolicy) return undefined;
    const [object] = this.objects();
    const { annotations } = this.task;
    return impliedOptions(object?.content ?? { metadata: { annotations } }, this.layout);
  }

  /** The object as ordering sees it, or none while its kind is an unresolved output. */
  objects(): DeclaredObject<T>[] {
    const { task } = this;
    const { kind, name, namespace } = this.name;
    if (typeof kind.apiVersion !== 'string' || typeof kind.kind !== 'string') return [];
    const content = this.plainObject({ ...(task as object) });
    return [{ task, kind: groupKind(kind), namespace: textAt(namespace), name, content }];
  }

  /** The object that these fields make, less those that are converted and so must be resolved. */
  plainObject(fields: Json): Json {
    const plain = Object.entries({ ...this.ownLayout(), ...METADATA }).filter(
      ([, mapping]) => !mapping.write,
    );
    return toObject(Object.fromEntries(plain), fields);
  }

  /** A live object as the task's fields, in the order of what is declared. */
  found(live: Json, manager: string): Json {
    const declared = toObject(this.layout, this.fields);
    const { object } = align(live, declared, new ManagedFields(live, manager));
    const uid = valueAt(live, 'metadata', 'uid');
    return { ...toFields(this.layout, object), uid, status: live.status };
  }

  /** Whether two reads give the same diff. Status and ignored or undeclared fields do not count. */
  diffsAlike(
    reads: readonly [Json | undefined, Json | undefined],
    manager: string,
    ignore: readonly string[],
  ): boolean {
    const [first, second] = reads.map((live) => {
      if (!live) return undefined;
      const found = this.found(live, manager);
      const { fields } = buildChanges<Task>(found, this.task, { ignore });
      return [found.uid, fields.map(({ path, actual }) => [path, actual])];
    });
    return isDeepStrictEqual(first, second);
  }
}
