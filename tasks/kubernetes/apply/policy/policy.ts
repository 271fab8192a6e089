// The annotations that set the policy for one object.
import {
  joinPath,
  splitPath,
  TrueupError,
  type ChangeSet,
  type Context,
  type ImpliedOptions,
} from '../../../../src/index.js';
import { listAt, textAt, valueAt, type Json, type Path } from '../../client/plain-data.js';
import { flagOf, listOf } from './annotations.js';
import { eventsOf, HOOK } from '../hooks/hook.js';
import { fieldPaths, type Layout } from '../layout.js';

export const PROTECT = 'trueup/protect';
export const KEEP = 'trueup/keep';
export const REPLACE = 'trueup/replace';
export const IGNORE = 'trueup/ignore';
export const AFTER = 'trueup/after';
/** On the task of a hook's object, and never in the cluster: the release that runs the hook. */
export const HOOK_OF = 'trueup/hook-of';

const POLICIES = [PROTECT, KEEP, REPLACE, IGNORE, AFTER];
const KNOWN = [...POLICIES, HOOK_OF, 'trueup/created-by', 'trueup/place'];

const invalid = (detail: string, hint: string): TrueupError =>
  new TrueupError('INVALID_OPTION', detail, { hint });

const ownKeysIn = (annotations: unknown): string[] =>
  Object.keys(annotations ?? {}).filter((name) => /^trueup\//i.test(name));

export const hasPolicy = (annotations: unknown): boolean =>
  ownKeysIn(annotations).length > 0 || valueAt(annotations, HOOK) !== undefined;

/** The task options that a declared object's annotations stand for. */
export function impliedOptions(object: Json, layout: Layout): ImpliedOptions {
  const own = ownKeysIn(valueAt(object, 'metadata', 'annotations'));
  // A misspelt protection would protect nothing.
  const unknown = own.find((name) => !KNOWN.includes(name));
  if (unknown)
    throw invalid(`There is no annotation ${unknown}.`, `Use one of ${POLICIES.join(', ')}.`);
  flagOf(object, KEEP);
  const replace = flagOf(object, REPLACE);
  return {
    protect: flagOf(object, PROTECT),
    replace: replace && 'deleteFirst',
    ignore: listOf(object, IGNORE).flatMap((path) => ignoredFields(object, layout, path)),
    // A test or a delete hook that is declared by itself must not be started by an install either.
    passive: own.includes(HOOK_OF) || eventsOf(object)?.every((one) => one.endsWith('delete')),
  };
}

/** A path in the object, or in the task as a plan writes it, as all the task's paths that it covers. */
function ignoredFields(object: Json, layout: Layout, text: string): string[] {
  const [first = ''] = splitPath(text);
  const [field, path] = [Object.hasOwn(layout, first), pathInObject(object, layout, text)];
  const below = Object.entries(layout)
    .filter(([, mapping]) => path.every((key, index) => mapping.path[index] === key))
    .map(([name]) => [name]);
  const paths = [...fieldPaths(layout, path), ...below];
  if (paths.length === 0 || (!field && first !== '*' && !Object.hasOwn(object, first))) {
    throw invalid(
      `${IGNORE} names ${text}, but the object has no ${first}.`,
      'Start at the top of the object, as in spec.replicas or data["app.conf"].',
    );
  }
  return paths.map((keys) =>
    keys.reduce<string>((to, key) => (key === '*' ? `${to}[*]` : joinPath(to, String(key))), ''),
  );
}

/** An ignored path that the object does not declare may be misspelt, or may have left a chart. */
export function noteUnmatchedIgnores(ctx: Context, object: Json, layout: Layout): void {
  for (const text of listOf(object, IGNORE)) {
    const path = pathInObject(object, layout, text);
    if (!path.includes('*') && valueAt(object, ...path) === undefined)
      ctx.notice(`${IGNORE} names ${text}, which the object does not declare.`);
  }
}

/**
 * Lists as changes the ignored keys of a Secret or ConfigMap that it does not have yet, and returns
 * them. A chart's new password has to be written once, also into a Secret that exists.
 */
export function addMissingKeys(
  changes: ChangeSet<Json>,
  layout: Layout,
  declared: Json,
  live: Json,
): Json {
  const ignored = 'data' in layout ? listOf(declared, IGNORE) : [];
  if (ignored.length === 0) return {};
  const paths = ignored.map((text) => pathInObject(declared, layout, text));
  const isIgnored = (key: string): boolean =>
    paths.some(([field, name = '*']) => field === 'data' && (name === '*' || name === key));
  const missing = Object.entries(valueAt(declared, 'data') ?? {}).filter(
    ([key, value]) =>
      typeof value === 'string' && isIgnored(key) && valueAt(live, 'data', key) === undefined,
  );
  for (const [key, expected] of missing)
    changes.add({
      path: joinPath('data', key),
      expected,
      reason: 'written once, and then ignored',
    });
  return missing.length > 0 ? { data: Object.fromEntries(missing) } : {};
}

/** Whether it ignores a digest by which a chart has the pods replaced when their settings change. */
export const ignoresChecksum = (object: Json): boolean =>
  listOf(object, IGNORE).some((text) =>
    /template\.metadata\.annotations.*(checksum|hash)/i.test(text),
  );

function pathInObject(object: Json, layout: Layout, text: string): Path {
  const [first = '', ...rest] = splitPath(text);
  const field = Object.hasOwn(layout, first) ? layout[first] : undefined;
  return withPositions(object, [...(field?.path ?? [first]), ...rest], text);
}

/** The same path, with the position of each list item that it gives by name. */
function withPositions(object: Json, path: Path, text: string): Path {
  let value: unknown = object;
  return path.map((key) => {
    let step = key;
    if (Array.isArray(value) && key !== '*' && !/^\d+$/.test(String(key))) {
      step = listAt(value).findIndex((item) => textAt(item, 'name') === key);
      if (step < 0) {
        throw invalid(
          `${IGNORE} names ${text}, but that list has no item named ${key}.`,
          'Give the name or the position of a declared item, or * for all.',
        );
      }
    }
    value = valueAt(value, step);
    return step;
  });
}
