// The annotations that set the policy for one object.
import { joinPath, splitPath, TrueupError, type ImpliedOptions } from '../../../src/index.js';
import { listAt, textAt, valueAt, type Json, type Path } from '../client/plain-data.js';
import { fieldPaths, type Layout } from './layout.js';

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

const annotationOf = (object: Json, name: string): unknown =>
  valueAt(object, 'metadata', 'annotations', name);

/** Undefined if the annotation is missing. */
export function flagOf(object: Json, name: string): boolean | undefined {
  const value = annotationOf(object, name);
  if (value === undefined) return undefined;
  if (value === 'true' || value === 'false') return value === 'true';
  throw invalid(`The annotation ${name} must be "true" or "false".`, 'Write it in quotes.');
}

/** The items of an annotation, between commas or line breaks that are not in quotes. */
export function listOf(object: Json, name: string): string[] {
  const value = annotationOf(object, name) ?? '';
  if (typeof value !== 'string')
    throw invalid(
      `The annotation ${name} must be plain text.`,
      'It cannot be an output or a secret.',
    );
  const items = value.match(/(?:[^,\n"]|"(?:[^"\\]|\\.)*"?)+/g) ?? [];
  return items.map((item) => item.trim()).filter(Boolean);
}

const ownKeysIn = (annotations: unknown): string[] =>
  Object.keys(annotations ?? {}).filter((name) => /^trueup\//i.test(name));

export const hasPolicy = (annotations: unknown): boolean => ownKeysIn(annotations).length > 0;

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
    passive: own.includes(HOOK_OF),
  };
}

/** A path in the object, or in the task as a plan writes it, as all the task's paths that it covers. */
function ignoredFields(object: Json, layout: Layout, text: string): string[] {
  const given = splitPath(text);
  const [first = '', ...rest] = given;
  const field = Object.hasOwn(layout, first) ? layout[first] : undefined;
  const path = withPositions(object, field ? [...field.path, ...rest] : given, text);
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
