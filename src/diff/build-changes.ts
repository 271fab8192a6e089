import { TrueupError } from '../core/errors.js';
import type { FieldTable } from '../core/field-types.js';
import { isObject, isPlainObject } from '../core/objects.js';
import { checkOptionNames } from '../core/options.js';
import { PathTree } from '../core/paths.js';
import type { ChangeSet } from '../model/changes.js';
import { resolvedOf } from '../model/declare.js';
import type { Found } from '../model/props.js';
import { classOf, schemaOf } from '../model/task-type.js';
import { isTask, type Task } from '../model/task.js';
import { NO_RESOLVER, resolveExpected, resolveFound, type Resolved } from '../values/resolve.js';
import { Changes, type Sides } from './change-set.js';
import type { PathRules } from './diff-node.js';
import { fastEqual } from './fast-equal.js';

/** The options of `buildChanges`. */
export interface ChangeOptions {
  /**
   * The managed paths: keys of `merge` maps and lists that were set earlier. They are removed if no
   * longer expected.
   */
  readonly owned?: readonly string[] | undefined;
  /** Paths that count only at creation. `*` stands for any key. */
  readonly ignore?: readonly string[] | undefined;
}

/**
 * What differs between an object and the task that describes it. `actual` is another task of the
 * same class, found data, or undefined if the object has to be created. docs/equality.md has the
 * rules.
 */
export function buildChanges<T extends Task>(
  actual: NoInfer<T | Found<T>> | undefined | null,
  expected: T,
  options?: ChangeOptions,
): ChangeSet<T> {
  if (!isTask(expected)) {
    throw new TrueupError(
      'INVALID_VALUE',
      'buildChanges takes the actual value first, then a task.',
    );
  }
  if (options) checkOptionNames('buildChanges', options, ['owned', 'ignore']);
  const given: object | undefined = actual ?? undefined;
  if (given !== undefined) checkClasses(given, expected);
  const { table } = schemaOf(classOf(expected));
  const resolve = (): Sides =>
    sidesOf(table, given && resolveActual(table, given), resolveTask(expected), options);
  const same =
    given !== undefined && !resolvedOf(expected) && fastEqual(table, given, expected, false);
  return new Changes(given, resolve, same) as unknown as ChangeSet<T>;
}

/** A task's values as far as they can be resolved: all of them, for a run's own copy. */
export const resolveTask = (task: Task): Resolved =>
  resolvedOf(task) ?? resolveExpected(schemaOf(classOf(task)).table, task, NO_RESOLVER);

const resolveActual = (table: FieldTable, actual: object): Resolved =>
  resolvedOf(actual) ?? resolveFound(table, actual);

/** `wasSecret` lists paths that held a secret on an earlier run, and so may still hold it. */
export function sidesOf(
  table: FieldTable,
  actual: Resolved | undefined,
  expected: Resolved,
  { owned, ignore }: ChangeOptions = {},
  wasSecret: readonly string[] = [],
): Sides {
  const secrets = [
    ...secretPathsOf(expected),
    ...(actual ? secretPathsOf(actual) : []),
    ...wasSecret,
  ];
  const pathRules: PathRules = {
    managed: PathTree.of(owned),
    ignore: PathTree.of(ignore),
    secret: PathTree.of(secrets),
  };
  return { table, actual: actual?.values, expected: expected.values, pathRules };
}

/** Includes the fields whose lazy resources have turned out to be secret. */
export function secretPathsOf({ secretPaths, contents }: Resolved): readonly string[] {
  const late = contents.filter(([, content]) => content.secret);
  return late.length === 0 ? secretPaths : [...secretPaths, ...late.map(([field]) => field)];
}

function checkClasses(actual: object, expected: Task): void {
  if (actual.constructor === expected.constructor || isPlainObject(actual)) return;
  if (isObject(actual) && !isTask(actual) && !Array.isArray(actual)) return;
  throw new TrueupError(
    'CLASS_MISMATCH',
    `Cannot compare a ${actual.constructor.name} with a ${expected.constructor.name}.`,
    { hint: 'Pass a task of the same class, plain data, or undefined as the actual value.' },
  );
}
