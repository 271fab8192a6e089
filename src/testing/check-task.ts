import type { Duration } from '../core/duration.js';
import { TrueupError } from '../core/errors.js';
import { isNil, type Data } from '../core/objects.js';
import { checkOptionNames } from '../core/options.js';
import type { FieldPath } from '../model/changes.js';
import type { Connection } from '../model/connections/connection.js';
import type { Found, Props } from '../model/props.js';
import { schemaOf, typeNameOf } from '../model/task-type.js';
import type { Task, TaskClass } from '../model/task.js';
import { DefinitionCheck } from './definition-check.js';
import { Harness } from './harness.js';
import { runCase, type Scenario } from './run-case.js';

/** One object to create, change and delete. */
export interface TaskCase<T extends Task> {
  /** The task's name. No such object may exist yet. */
  readonly name: string;
  /** What it is created with. Tasks that these refer to are created first, and deleted after. */
  readonly props?: Props<T>;
  /**
   * Other values. Each field is changed by itself; in an array, each element is one step. A change
   * to an immutable field must be refused, and any other must be seen and applied.
   */
  readonly changes?: Partial<Props<T>> | readonly Partial<Props<T>>[];
  /** Changes that `checkChanges` must answer by demanding replacement. */
  readonly refused?: readonly Partial<Props<T>>[];
  /** Alters the object outside trueup. The next run must repair it. */
  readonly drift?: (found: Found<T>) => unknown;
  /** Tasks that have to be applied first, although no field refers to them. */
  readonly needs?: readonly Task[];
  /** The object is there once `needs` are, and the task only configures it. */
  readonly exists?: boolean;
}

/** The options of `checkTask`. */
export interface CheckOptions<T extends Task> {
  readonly connections?: readonly Connection[];
  /** Fields that no case covers, and properties that have no `@field`, on purpose. */
  readonly uncovered?: readonly FieldPath<T>[];
  /** For each task in each run. */
  readonly timeout?: Duration;
  /** False: do not wait for readiness. */
  readonly wait?: boolean;
}

/**
 * Tests a task type against its real system, from any test runner. It creates and deletes real
 * objects, and cleans up also when it fails. Rejects with `CHECK_FAILED`, naming each failure.
 */
export async function checkTask<T extends Task>(
  Class: TaskClass<T>,
  cases: NoInfer<TaskCase<T> | readonly TaskCase<T>[]>,
  options: NoInfer<CheckOptions<T>> = {},
): Promise<void> {
  checkOptionNames('checkTask', options, ['connections', 'uncovered', 'timeout', 'wait']);
  const { connections = [], uncovered = [], timeout, wait } = options;
  const all = (Array.isArray(cases) ? (cases as TaskCase<T>[]) : [cases as TaskCase<T>]).map(
    (one) => ({
      ...one,
      scenario: toScenario(Class, one),
    }),
  );
  if (all.length === 0)
    throw new TrueupError('INVALID_OPTION', 'checkTask needs at least one case.');
  const failures: string[] = [];
  const definition = new DefinitionCheck(Class);
  for (const { name, needs = [], scenario } of all) {
    const variants = [{}, ...scenario.steps, ...scenario.refused].map((step) => ({
      ...scenario.props,
      ...step,
    }));
    const setup = { Class, name, needs, variants, connections, definition, timeout, wait };
    const harness = new Harness(setup);
    failures.push(...(await runCase(harness, scenario)).map((failure) => `${name}: ${failure}`));
  }
  failures.push(...definition.failures(uncovered));
  const missed = uncoveredFields(
    Class,
    all.map(({ scenario }) => scenario),
  ).filter((name) => !(uncovered as readonly string[]).includes(name));
  if (missed.length > 0) {
    failures.push(
      `No case covers ${missed.join(', ')}. Give each another value in changes, or list it in the uncovered option.`,
    );
  }
  if (failures.length > 0)
    throw new TrueupError(
      'CHECK_FAILED',
      [`${typeNameOf(Class)} does not pass.`, ...failures].join('\n'),
    );
}

function toScenario<T extends Task>(Class: TaskClass<T>, one: TaskCase<T>): Scenario {
  checkOptionNames('A case', one, [
    'name',
    'props',
    'changes',
    'refused',
    'drift',
    'needs',
    'exists',
  ]);
  const { props = {}, changes = [], refused = [], drift, exists = false } = one;
  const { byName } = schemaOf(Class).table;
  const steps = Array.isArray(changes)
    ? (changes as Data[])
    : Object.entries(changes).map(([name, value]: [string, unknown]) => ({ [name]: value }));
  const changesImmutable = (step: Data): boolean =>
    Object.keys(step).some((name) => byName.get(name)?.immutable);
  return {
    Class,
    props,
    steps: steps.filter((step) => !changesImmutable(step)),
    refused: [...steps.filter(changesImmutable), ...(refused as readonly Data[])],
    drift: drift as Scenario['drift'],
    exists,
  };
}

/** A field is covered if a case changes it. One that is never compared need only have a value. */
function uncoveredFields(Class: TaskClass, scenarios: readonly Scenario[]): string[] {
  const changed = new Set(
    scenarios.flatMap(({ steps, refused }) => [...steps, ...refused].flatMap(Object.keys)),
  );
  const { table } = schemaOf(Class);
  const given = (name: string): boolean =>
    [table.defaults(), ...scenarios.map(({ props }) => props)].some((props) => !isNil(props[name]));
  return table.fields
    .filter(({ name, id, output, identity, setting, createOnly, writeOnly }) => {
      if (id || output || changed.has(name)) return false;
      return !((identity || setting || createOnly || writeOnly) && given(name));
    })
    .map(({ name }) => name);
}
