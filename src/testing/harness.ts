import { randomBytes } from 'node:crypto';
import type { Duration } from '../core/duration.js';
import { apply, destroy, plan } from '../engine/api.js';
import type { Plan, Result, Step } from '../engine/types.js';
import { visitField } from '../graph/graph.js';
import type { Connection } from '../model/connections/connection.js';
import { Stack } from '../model/stack.js';
import type { AddOptions } from '../model/task-options.js';
import { classOf, schemaOf, typeNameOf } from '../model/task-type.js';
import type { Task, TaskClass } from '../model/task.js';
import type { DefinitionCheck } from './definition-check.js';
import { MemoryInventory } from './memory-inventory.js';

export interface HarnessSetup {
  readonly Class: TaskClass;
  readonly name: string;
  readonly needs: readonly Task[];
  /** Every set of props that will be used. Each stack gets all the tasks that they refer to. */
  readonly variants: readonly object[];
  readonly connections: readonly Connection[];
  readonly definition: DefinitionCheck;
  readonly timeout: Duration | undefined;
  readonly wait: boolean | undefined;
}

/** Settings for a single run. */
export interface Overrides {
  readonly options?: AddOptions;
  /** Hooks that take the place of the class's own. */
  readonly hooks?: Partial<Pick<Task, 'apply' | 'delete'>>;
  readonly withoutInventory?: boolean;
}

/** Runs the task under test with its dependencies, in a stack with a unique name. */
export class Harness {
  readonly key: string;
  readonly #stackName = `check-${randomBytes(4).toString('hex')}`;
  readonly #inventory = new MemoryInventory();
  readonly #dependencies: Set<Task>;

  constructor(private readonly setup: HarnessSetup) {
    this.key = `${typeNameOf(setup.Class)}/${setup.name}`;
    const declared = setup.variants.map((props) => this.#declare(props));
    const all = new Set([...declared, ...setup.needs]);
    for (const task of all) {
      for (const { name } of schemaOf(classOf(task)).table.fields)
        visitField(task, name, (other) => all.add(other as Task));
    }
    for (const underTest of declared) all.delete(underTest);
    this.#dependencies = all;
  }

  #declare(props: object): Task {
    return (this.setup.Class as unknown as { of(name: string, props: object): Task }).of(
      this.setup.name,
      props,
    );
  }

  /** With no props, the stack holds only the dependencies. */
  #stack(
    props: object | undefined,
    overrides: Overrides = {},
  ): { stack: Stack; underTest: Task | undefined } {
    const { connections, timeout, needs } = this.setup;
    const inventory = overrides.withoutInventory ? new MemoryInventory() : this.#inventory;
    const stack = new Stack(this.#stackName, { connections, inventory });
    const limit = timeout === undefined ? {} : { timeout };
    stack.addAll(this.#dependencies, limit);
    // A run copies a task's own properties, so hooks that are set on the instance reach the run.
    const underTest = props && Object.assign(this.#declare(props), overrides.hooks);
    if (underTest) {
      // eslint-disable-next-line @typescript-eslint/unbound-method -- called on the run's copy
      const { find, apply } = underTest;
      Object.assign(underTest, this.setup.definition.hooks({ find, apply }));
      stack.add(underTest, { ...limit, after: needs, ...overrides.options });
    }
    return { stack, underTest };
  }

  plan(props: object | undefined, overrides?: Overrides): Promise<Plan> {
    return plan(this.#stack(props, overrides).stack);
  }

  async step(props: object, overrides?: Overrides): Promise<Step | undefined> {
    return (await this.plan(props, overrides)).steps.find(({ task }) => task === this.key);
  }

  /** Resolves to the result, and the object as it was last found. */
  async apply(
    props: object | undefined,
    overrides?: Overrides,
  ): Promise<{ result: Result; found: object | undefined }> {
    const { stack, underTest } = this.#stack(props, overrides);
    const result = await apply(stack, { wait: this.setup.wait });
    return { result, found: underTest && result.get(underTest) };
  }

  /** Compares the object, as it was last found, with the types of its fields. */
  checkFound(): void {
    this.setup.definition.checkLastFound();
  }

  /** Deletes the object as a prune would: by its recorded identity and ID alone. */
  async prune(): Promise<Result> {
    const { stack } = this.#stack(undefined);
    return apply(stack, stack.tasks.length > 0 ? { prune: true, wait: false } : { destroy: true });
  }

  destroy(props: object | undefined): Promise<Result> {
    return destroy(this.#stack(props).stack);
  }
}
