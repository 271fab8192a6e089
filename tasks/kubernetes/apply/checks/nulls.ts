// The nulls of a manifest whose meaning depends on its schema. To the engine a null means "don't
// care", so their paths travel beside the task's fields.
import {
  ABSENT,
  isKnown,
  joinPath,
  TrueupError,
  type ChangeSet,
  type Context,
} from '../../../../src/index.js';
import { ApiError } from '../../client/api-error.js';
import type { Kind } from '../../client/discovery.js';
import { isRecord, omit, valueAt, type Json, type Path } from '../../client/plain-data.js';
import { containsPath } from '../diff/field-set.js';
import { fieldPaths, type Layout } from '../layout.js';
import { ManagedFields } from '../diff/managed-fields.js';
import { mapParts } from './map-parts.js';
import type { ObjectRef } from '../read-object.js';
import { findSchema, isBuiltInGroup, resolve, type KindSchema } from './schema.js';
import { dryRunApply, managerOf } from '../write-object.js';

/** An enumerable key, so that a run's copy of the task has it too. */
const NULLS = Symbol('nulls');

/** Sent as null. A real one would be dropped wherever objects are merged. */
const NULL = new (class {
  toJSON(): null {
    return null;
  }
})();

const formatPath = (path: Path): string =>
  path.reduce<string>((text, key) => joinPath(text, String(key), typeof key === 'number'), '');

function nullsIn(object: Json): Path[] {
  const paths: Path[] = [];
  const visit = (value: unknown, path: Path): void => {
    if (value === null) paths.push(path);
    else if (isRecord(value) || Array.isArray(value))
      for (const [key, part] of Array.isArray(value) ? value.entries() : Object.entries(value))
        // Go's encoder writes this null into every template.
        if (typeof part === 'object' && key !== 'creationTimestamp') visit(part, [...path, key]);
  };
  visit(object, []);
  return paths;
}

/** Records where the object that a task is made from has nulls. */
export function noteNulls<T extends object>(task: T, object: Json): T {
  const paths = nullsIn(object);
  return paths.length > 0 ? Object.assign(task, { [NULLS]: paths }) : task;
}

/**
 * The paths of a task's nulls that the server stores. A field that cannot be null is left out, as
 * `kubectl apply` has it. Such an entry of a map or a list is refused, since a selector without it
 * would match more.
 */
export async function nullsToSend(ctx: Context, kind: Kind, task: object): Promise<Path[]> {
  const paths = (task as { [NULLS]?: Path[] })[NULLS] ?? [];
  const schema = paths.length > 0 ? await findSchema(ctx, kind) : undefined;
  // Without a schema the server decides.
  if (!schema) return paths;
  const withFate = (fate: Fate): Path[] =>
    paths.filter((path) => fateOf(schema, path, isBuiltInGroup(kind.apiVersion)) === fate);
  const refused = withFate('refused').map((path) => `${formatPath(path)} has no value.`);
  if (refused.length > 0)
    throw new TrueupError('INVALID_VALUE', refused.join('\n'), {
      hint: 'Give it a value, such as "", or remove it.',
    });
  for (const path of withFate('omitted'))
    if (path.slice(0, -1).some((key) => /selector/i.test(String(key))))
      ctx.notice(`${formatPath(path)} has no value, so it does not narrow its selector.`);
  return withFate('stored');
}

type Fate = 'stored' | 'omitted' | 'refused';

function fateOf(schema: KindSchema, path: Path, builtIn: boolean): Fate {
  let node = schema.root;
  let isField = true;
  for (const key of path) {
    const property = valueAt(node, 'properties', key);
    const member = typeof key === 'number' ? node.items : node.additionalProperties;
    if (property === undefined && !isRecord(member)) {
      const isFree = builtIn ? !node.properties : node['x-kubernetes-preserve-unknown-fields'];
      return isFree ? 'stored' : 'omitted';
    }
    isField = property !== undefined;
    node = resolve(schema, property ?? member);
  }
  if (node.nullable === true) return 'stored';
  if (isField) return 'omitted';
  return node.type === undefined || node.default !== undefined ? 'stored' : 'refused';
}

/** A copy of `object` with these nulls. `declared` has the lists in which they hold a place. */
export function withNulls(object: Json, paths: readonly Path[], declared = object): Json {
  const put = (value: unknown, original: unknown, [key, ...rest]: Path): unknown => {
    if (rest.length > 0)
      return mapParts(value, (part, at) =>
        at === key ? put(part, valueAt(original, at), rest) : part,
      );
    if (Array.isArray(value))
      return Array.isArray(original) && isKnown(original) ? original : value;
    return isRecord(value) && !Object.hasOwn(value, key!) ? { ...value, [key!]: NULL } : value;
  };
  // Lists go first, outermost first, since they decide where the other paths lead.
  const rank = (path: Path): number => (typeof path.at(-1) === 'number' ? path.length : 1000);
  return paths
    .toSorted((a, b) => rank(a) - rank(b))
    .reduce<unknown>((value, path) => put(value, declared, path), object) as Json;
}

function isNullAt(object: Json, path: Path): boolean {
  const holder = valueAt(object, ...path.slice(0, -1));
  return typeof holder === 'object' && (holder as Json)[path.at(-1)!] === null;
}

/** Adds a change for each null that applying `object` would store in the live object, or remove. */
export async function addNullChanges(
  ctx: Context,
  changes: ChangeSet<Json>,
  paths: readonly Path[],
  { layout, ref, live, object }: { layout: Layout; ref: ObjectRef; live: Json; object: Json },
): Promise<void> {
  const missing = paths.filter((path) => !isNullAt(live, path));
  const left = isBuiltInGroup(ref.served.apiVersion) ? [] : undeclaredNulls(ctx, live, paths);
  if (missing.length + left.length === 0 || !isKnown(object)) return;
  const predicted = await dryRunApply(ctx, ref, object).catch((error) => {
    if (error instanceof ApiError) return undefined;
    throw error;
  });
  const add = (path: Path, expected: unknown, reason: string): void => {
    const shown = formatPath(fieldPaths(layout, path)[0] ?? path);
    const actual = isNullAt(live, path) ? null : valueAt(live, ...path);
    if (!changes.has(shown)) changes.add({ path: shown, actual, expected, reason });
  };
  for (const path of missing)
    if (!predicted || isNullAt(predicted, path)) add(path, null, 'declared as null');
  for (const path of left)
    if (predicted && !isNullAt(predicted, path)) add(path, ABSENT, 'no longer declared');
}

/** The nulls that this stack has stored, and no longer declares. */
function undeclaredNulls(ctx: Context, live: Json, declared: readonly Path[]): Path[] {
  const known = new Set(declared.map(formatPath));
  const others = nullsIn(omit(live, 'metadata', 'status')).filter(
    (path) => !known.has(formatPath(path)),
  );
  if (others.length === 0) return [];
  const { own } = new ManagedFields(live, managerOf(ctx));
  return others.filter((path) => containsPath(own, live, path));
}
