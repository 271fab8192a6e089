import { checkOptions, TrueupError } from '../../../src/index.js';
import { isRecord, textAt } from '../client/plain-data.js';
import type { SourceObject } from './release.js';

/** A change to some of a chart's objects. It has either `merge` or `remove`. */
export interface ChartPatch {
  /** The objects to change. In `name`, a `*` at the end stands for any text. */
  readonly target: { readonly kind?: string; readonly name?: string };
  /** A JSON merge patch: maps are merged, `null` removes a key, and a list is replaced. */
  readonly merge?: Readonly<Record<string, unknown>>;
  /** Leaves the objects out. */
  readonly remove?: boolean;
}

const invalid = (detail: string, hint: string): TrueupError =>
  new TrueupError('INVALID_OPTION', detail, { hint });

export function checkPatches(patches: unknown): void {
  const hint = 'Write patches: [{ target: { kind, name }, merge: { metadata: … } }].';
  if (!Array.isArray(patches)) throw invalid('patches must be a list.', hint);
  patches.forEach((patch: ChartPatch, index) => {
    const name = `patches[${index}]`;
    checkOptions(name, patch, [], ['target', 'merge', 'remove']);
    if (!isRecord(patch.target)) throw invalid(`${name} has no target.`, hint);
    checkOptions(`${name}.target`, patch.target, ['kind', 'name']);
    const { merge, remove = false } = patch;
    if (typeof remove !== 'boolean' || (remove ? merge !== undefined : !isRecord(merge)))
      throw invalid(`${name} needs either a map as merge, or remove: true.`, hint);
  });
}

function matches({ target }: ChartPatch, object: unknown): boolean {
  const { kind, name: pattern = '*' } = target;
  const name = textAt(object, 'metadata', 'name') ?? '';
  if (kind !== undefined && kind !== textAt(object, 'kind')) return false;
  return pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
}

/** RFC 7386. */
function mergePatch(base: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/**
 * Applies each patch in turn. With `mustMatch`, one that finds no object is an error: a claim that
 * a new version of the chart renames must not lose its protection in silence.
 */
export function applyPatches(
  objects: readonly SourceObject[],
  patches: readonly ChartPatch[],
  mustMatch: boolean,
): readonly SourceObject[] {
  return patches.reduce((all, patch, index) => {
    if (mustMatch && !all.some(({ object }) => matches(patch, object))) {
      const { kind = 'object', name } = patch.target;
      throw invalid(
        `patches[${index}] matches nothing: the chart renders no ${kind}${name ? ` named ${name}` : ''}.`,
        'Correct its target, or remove it.',
      );
    }
    return all.flatMap(({ object, site }) => {
      if (!matches(patch, object)) return { object, site };
      return patch.remove ? [] : { object: mergePatch(object, patch.merge), site };
    });
  }, objects);
}
