import { codeOf, messageOf, TrueupError } from '../core/errors.js';
import { isNil, isObject, type Data } from '../core/objects.js';
import type { Step } from '../engine/types.js';
import { schemaOf } from '../model/task-type.js';
import type { Task, TaskClass } from '../model/task.js';
import type { Harness } from './harness.js';

/** A case, with its changes split into `steps`, which must apply, and those that must be `refused`. */
export interface Scenario {
  readonly Class: TaskClass;
  readonly props: Data;
  readonly steps: readonly Data[];
  readonly refused: readonly Data[];
  readonly drift: ((found: object | undefined) => unknown) | undefined;
  readonly exists: boolean;
}

function ensure(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new Error(otherwise);
}

const describeStep = (step: Step): string =>
  `${step.action} ${step.changes.map(({ path }) => path).join(', ')}`.trim();

function describeError(error: unknown): string {
  return error instanceof TrueupError
    ? `${error.code} ${error.message.replaceAll('\n', ' ')}`
    : messageOf(error);
}

/** Runs the checks of one case up to the first failure, and cleans up. Returns the failures. */
export async function runCase(harness: Harness, scenario: Scenario): Promise<string[]> {
  const runner = new CaseRunner(harness, scenario);
  const failures: string[] = [];
  try {
    await runner.run();
  } catch (error) {
    failures.push(`fails "${runner.check}": ${describeError(error)}`);
  }
  try {
    await runner.cleanUp();
  } catch (error) {
    failures.push(`could not be cleaned up, so objects may be left: ${describeError(error)}`);
  }
  return failures;
}

class CaseRunner {
  /** The name of the check in progress, for the message if it fails. */
  check = 'what it needs can be applied';
  readonly #prototype: Task;
  /** The ID from the lost response. Cleaning up needs it if `find` cannot see that object. */
  #lostId: Data | undefined;

  constructor(
    private readonly harness: Harness,
    private readonly scenario: Scenario,
  ) {
    this.#prototype = scenario.Class.prototype as Task;
  }

  async run(): Promise<void> {
    const { props, exists } = this.scenario;
    const { steps } = await this.harness.plan(undefined);
    const touched = steps.find(({ action }) => action !== 'create');
    ensure(!touched, `${touched?.task} exists already, and would be changed for good.`);
    if (steps.length > 0) await this.#planWithNeeds();
    this.check = 'what it needs can be applied';
    await this.harness.apply(undefined);
    this.check = 'a plan before creation writes nothing';
    const first = await this.#stablePlan(props);
    ensure(
      exists || first?.action === 'create',
      'find says that it exists already. Either it does, or find creates it.',
    );
    this.check = 'creation converges';
    await this.#converge(props);
    await this.#refusals();
    await this.#drift();
    const last = await this.#updates();
    if (exists) return;
    this.check = 'it is found without the inventory';
    ensure(
      (await this.harness.step(last, { withoutInventory: true }))?.action !== 'create',
      'it would be created again.',
    );
    if (this.#prototype.delete) await this.#deletions(last);
  }

  /** The first plan of a real stack reads the task while none of what it needs is there. */
  async #planWithNeeds(): Promise<void> {
    this.check = 'it can be planned before what it needs exists';
    await this.harness.plan(this.scenario.props).catch((error) => {
      const cure = 'While its parent is missing, find has to return undefined.';
      throw new Error(`${describeError(error)}\n  ${cure}`);
    });
  }

  /** A `find` or `checkChanges` that writes makes the second plan differ from the first. */
  async #stablePlan(props: Data): Promise<Step | undefined> {
    const [first, second] = [await this.harness.step(props), await this.harness.step(props)];
    ensure(
      JSON.stringify(first) === JSON.stringify(second),
      'two plans in a row differ, so planning changes something.',
    );
    return first;
  }

  async #converge(props: Data): Promise<object | undefined> {
    await this.harness.apply(props).finally(() => this.harness.checkFound());
    const check = this.check;
    this.check = `${check}, and a second run writes nothing`;
    const { result, found } = await this.harness.apply(props);
    const [again] = result.steps;
    if (again)
      throw new Error(`the second run did ${describeStep(again as Step)} on ${again.task}.`);
    this.check = check;
    return found;
  }

  async #refusals(): Promise<void> {
    for (const step of this.scenario.refused) {
      this.check = `a change to ${Object.keys(step).join(' and ')} is refused`;
      const failure = await this.harness.step({ ...this.scenario.props, ...step }).then(
        (planned) =>
          planned ? `the plan is to ${describeStep(planned)}.` : 'the plan does not see it.',
        (error) => (codeOf(error) === 'IMMUTABLE_FIELD' ? undefined : describeError(error)),
      );
      ensure(failure === undefined, failure ?? '');
    }
  }

  async #drift(): Promise<void> {
    const { drift, props } = this.scenario;
    if (!drift) return;
    this.check = 'drift is repaired';
    await drift((await this.harness.apply(props)).found);
    ensure(await this.#stablePlan(props), 'the plan does not see it.');
    await this.#converge(props);
  }

  /** Applies each step, and then undoes it unless the props have no earlier value for a field. */
  async #updates(): Promise<Data> {
    const { byName } = schemaOf(this.scenario.Class).table;
    let current = this.scenario.props;
    for (const step of this.scenario.steps) {
      const names = Object.keys(step);
      const next = { ...current, ...step };
      this.check = `a change to ${names.join(' and ')} is seen and applied`;
      const planned = await this.#stablePlan(next);
      ensure(
        planned?.action === 'update',
        planned ? `the plan is to ${describeStep(planned)}.` : 'the plan does not see it.',
      );
      const seen = (name: string): boolean =>
        planned.changes.some(({ path }) => path.split(/[.[]/)[0] === name);
      ensure(
        names.some((name) => seen(name) || byName.get(name)?.setting),
        `the plan is to ${describeStep(planned)} instead.`,
      );
      await this.#converge(next);
      if (names.some((name) => isNil(current[name]))) current = next;
      else {
        this.check = `a change to ${names.join(' and ')} is undone`;
        await this.#converge(current);
      }
    }
    return current;
  }

  async #deletions(current: Data): Promise<void> {
    const { harness } = this;
    const { props } = this.scenario;
    const prototype = this.#prototype;
    const ensureGone = async (): Promise<void> =>
      ensure(
        (await harness.step(props))?.action === 'create',
        'find still sees it, or a duplicate of it.',
      );

    this.check = 'deleting twice is harmless';
    await harness.apply(current, {
      options: { absent: true },
      hooks: {
        async delete(ctx, actual) {
          for (let times = 0; times < 2; times++) await prototype.delete?.call(this, ctx, actual);
        },
      },
    });
    await ensureGone();

    this.check = 'a rerun after a lost result makes no duplicate';
    const remember = (response: unknown): void => {
      const id = schemaOf(this.scenario.Class).id?.name;
      if (id && isObject(response) && !isNil(response[id])) this.#lostId = { [id]: response[id] };
    };
    let written = false;
    const losesResponse: Pick<Task, 'apply'> = {
      async apply(ctx, changes) {
        remember(await prototype.apply.call(this, ctx, changes));
        written = true;
        throw new Error('The answer to this write was lost on purpose.');
      },
    };
    await harness
      .apply(props, { hooks: losesResponse })
      .catch((error) => ensure(written, describeError(error)));
    const { result } = await harness.apply(props);
    ensure(
      result.summary.create === 0,
      'it was created again. Have find look for a marker that the create call sets.',
    );
    this.#lostId = undefined;

    this.check = 'it can be pruned by its identity and ID alone';
    await harness.prune();
    await ensureGone();
  }

  async cleanUp(): Promise<void> {
    const { props } = this.scenario;
    if (this.#lostId)
      await this.harness.apply({ ...props, ...this.#lostId }, { options: { absent: true } });
    // If the declared task cannot be read, delete the object by its recorded identity.
    const { undeclared } = await this.harness
      .destroy(props)
      .catch(() => this.harness.destroy(undefined));
    ensure(
      undeclared.length === 0,
      undeclared.map(({ task, reason }) => `${task}: ${reason}`).join('; '),
    );
  }
}
