// `randAlphaNum` and `genCA` give another value at each render, and `lookup` cannot find the last.
import { splitPath, TrueupError, type Site } from '../../../src/index.js';
import { listOf } from '../apply/policy/annotations.js';
import { IGNORE } from '../apply/policy/policy.js';
import { isRecord, textAt, valueAt, type Json, type Path } from '../client/plain-data.js';
import { counterparts, describeObject, differences, formatPath } from './compare-renders.js';
import type { SourceObject } from './release.js';

function textOf(object: unknown, path: Path): string | undefined {
  const value = valueAt(object, ...path);
  if (typeof value !== 'string' && typeof value !== 'number') return undefined;
  const isBase64 = path[0] === 'data' && textAt(object, 'kind') === 'Secret';
  return isBase64 ? Buffer.from(String(value), 'base64').toString('latin1') : String(value);
}

/**
 * Whether nothing is lost by keeping the first value for good. A configuration file or a URL around
 * a random part would miss its later edits, and a salted hash a change of its password.
 */
function isWhollyGenerated(object: unknown, other: unknown, path: Path): boolean {
  const [one, two] = [textOf(object, path), textOf(other, path)];
  if (one === undefined || two === undefined || /\$2[aby]\$\d\d\$/.test(one)) return false;
  if (path.at(-2) === 'annotations' || one.trimStart().startsWith('-----BEGIN ')) return true;
  let [start, end] = [0, 0];
  while (start < one.length && one[start] === two[start]) start++;
  while (end < one.length - start && one.at(-end - 1) === two.at(-end - 1)) end++;
  const shared = (one.slice(0, start) + one.slice(one.length - end)).trim();
  return shared.length < 5 || !/[\s:=]/.test(shared.replace(/=+$/, ''));
}

/** Whether an item of `trueup/ignore` covers a path. It may give a list's item by its name. */
function covers(ignored: string, object: unknown, path: Path): boolean {
  const keys = splitPath(ignored);
  if (keys[0] === 'annotations' || keys[0] === 'labels') keys.unshift('metadata');
  const nameAt = (at: number): string | undefined =>
    typeof path[at] === 'number' ? textAt(object, ...path.slice(0, at + 1), 'name') : undefined;
  return keys.every(
    (key, at) => at < path.length && [String(path[at]), '*', nameAt(at)].includes(key),
  );
}

const refuse = (site: Site, detail: string, hint: string): TrueupError =>
  new TrueupError('INVALID_VALUE', detail, { site, hint });

/**
 * For each object, the paths of the values that differ in another render of the same input.
 * It refuses an object that cannot be found again.
 */
export function findGenerated(
  objects: readonly SourceObject[],
  again: readonly SourceObject[],
): { readonly paths: Path[]; readonly other: unknown }[] {
  return counterparts(objects, again).map((other, index) => {
    const { object, site } = objects[index]!;
    if (other !== undefined) return { paths: differences(object, other), other };
    throw refuse(
      site,
      `The chart gives this ${textAt(object, 'kind')} another name each time it is rendered.`,
      'Set the name in values, or give it one with patches.',
    );
  });
}

/** Has the cluster's value kept at each of `paths`, by adding to `trueup/ignore` in place. */
export function keepGenerated(
  { object, site }: SourceObject,
  other: unknown,
  paths: readonly Path[],
): void {
  const metadata = valueAt(object, 'metadata');
  if (paths.length === 0 || !isRecord(metadata)) return;
  const ignored = listOf(object as Json, IGNORE);
  const added = paths.flatMap((path) => {
    if (ignored.some((one) => covers(one, object, path))) return [];
    if (isWhollyGenerated(object, other, path)) return formatPath(path);
    throw refuse(
      site,
      `Part of ${formatPath(path)} of ${describeObject(object)} is different each time the chart is rendered, so every apply would change it.`,
      `Set what the chart generates in values. Or, to write it once and never again, annotate the object with ${IGNORE}: ${formatPath(path)} in patches.`,
    );
  });
  if (added.length === 0) return;
  metadata.annotations = {
    ...(metadata.annotations as Json | undefined),
    [IGNORE]: [...ignored, ...added].join(','),
  };
}
