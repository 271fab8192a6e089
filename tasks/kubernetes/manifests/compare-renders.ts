// What in a chart's output depends on an input shows by rendering it again with another.
import { isDeepStrictEqual } from 'node:util';
import { joinPath } from '../../../src/index.js';
import { isRecord, textAt, valueAt, type Json, type Path } from '../client/plain-data.js';
import type { SourceObject } from './release.js';

export const identityOf = (object: unknown): string =>
  JSON.stringify([
    valueAt(object, 'apiVersion'),
    valueAt(object, 'kind'),
    textAt(object, 'metadata', 'namespace'),
    textAt(object, 'metadata', 'name'),
  ]);

/** For each object, the one of the same template and identity in another render, if there is one. */
export function counterparts(
  objects: readonly SourceObject[],
  others: readonly SourceObject[],
): unknown[] {
  const keyOf = ({ object, site }: SourceObject): string => site.file + identityOf(object);
  const byKey = new Map<string, unknown[]>();
  for (const other of [...others].reverse()) {
    if (!byKey.has(keyOf(other))) byKey.set(keyOf(other), []);
    byKey.get(keyOf(other))!.push(other.object);
  }
  return objects.map((one) => byKey.get(keyOf(one))?.pop());
}

const isObjectOrMetadata = (path: Path): boolean =>
  path.length === 0 || (path.length === 1 && path[0] === 'metadata');

/** Where `object` differs from `other`. A map or a list with other keys differs as a whole. */
export function differences(object: unknown, other: unknown, path: Path = []): Path[] {
  const areLists = Array.isArray(object) && Array.isArray(other);
  if (!areLists && !(isRecord(object) && isRecord(other)))
    return isDeepStrictEqual(object, other) ? [] : [path];
  const keys = Object.keys(object as Json);
  const haveSameKeys =
    keys.length === Object.keys(other).length && keys.every((key) => Object.hasOwn(other, key));
  if (!haveSameKeys && !isObjectOrMetadata(path)) return [path];
  return keys.flatMap((key) =>
    differences((object as Json)[key], (other as Json)[key], [...path, areLists ? +key : key]),
  );
}

export const formatPath = (path: Path): string =>
  path.reduce<string>((text, key) => joinPath(text, String(key), typeof key === 'number'), '');

/** `Deployment web`. */
export const describeObject = (object: unknown): string =>
  `${textAt(object, 'kind') ?? 'An object'} ${textAt(object, 'metadata', 'name') ?? ''}`.trim();
