// A template may hash, encode or cut a secret, so its traces are found by rendering with decoys.
import { secret, TrueupError, type EarlyValues } from '../../../src/index.js';
import { isRecord, textAt, valueAt, type Json, type Path } from '../client/plain-data.js';
import { counterparts, differences } from './compare-renders.js';
import type { SourceObject } from './release.js';

const other = (character: string, usual: string, spare: string): string =>
  character === usual ? spare : usual;

/** Another value of the same shape, so that it passes where the secret does: as hex or base64, say. */
export function decoyFor(value: string | number): string | number {
  if (typeof value === 'number') return value + 1;
  const decoy = value
    .replace(/[a-z]/g, (letter) => other(letter, 'c', 'd'))
    .replace(/[A-Z]/g, (letter) => other(letter, 'C', 'D'))
    .replace(/\d/g, (digit) => other(digit, '1', '2'))
    .replace(/[^\0-\x7f]/gu, 'c');
  return decoy === value ? value.replace(/\S/g, 'c') : decoy;
}

/** For a chart that checks how a secret starts, or what is in it. Only its last character differs. */
export const nearDecoyFor = (value: string | number): string | number =>
  typeof value === 'number'
    ? value
    : value.replace(/[a-z\d](?=[^a-z\d]*$)/i, (last) => String(decoyFor(last)));

/** The error with each secret masked, for one that may quote what the chart rendered. */
export function maskError(error: unknown, values: EarlyValues): unknown {
  if (!(error instanceof TrueupError) || values.secrets.length === 0) return error;
  const { code, detail, hint, task, site } = error;
  return new TrueupError(code, values.mask(detail), {
    hint: hint && values.mask(hint),
    task,
    site,
  });
}

/**
 * Masks Helm's complaint. `withDecoys` is its complaint about the decoys, if it has one. A word
 * that is not in both may be made of a secret.
 */
export function maskComplaint(
  complaint: string,
  withDecoys: string | undefined,
  values: EarlyValues,
): string {
  if (withDecoys === undefined) {
    const place = /[\w./-]*templates\/[\w./-]+(:\d+)?/.exec(complaint)?.[0] ?? 'it';
    return `${values.mask(place)} fails on the value of a secret, so the message is withheld.`;
  }
  const WORD = /[\p{L}\p{N}]+/gu;
  const harmless = new Set(['secret', ...(withDecoys.match(WORD) ?? [])]);
  const hasSecret = (word: string): boolean =>
    word.match(WORD)?.some((part) => !harmless.has(part)) ?? false;
  return values.mask(complaint).replace(/\S+/g, (word) => (hasSecret(word) ? '(secret)' : word));
}

/** The paths of all text and numbers in which a secret can be recognised. */
function search(value: unknown, values: EarlyValues, path: Path): Path[] {
  const holdsSecret = (text: string): boolean => values.mask(text) !== text;
  if (typeof value === 'string' || typeof value === 'number')
    return holdsSecret(String(value)) ? [path] : [];
  if (Array.isArray(value))
    return value.flatMap((item, index) => search(item, values, [...path, index]));
  if (!isRecord(value)) return [];
  if (path.length > 1 || (path.length === 1 && path[0] !== 'metadata'))
    if (Object.keys(value).some(holdsSecret)) return [path];
  return Object.entries(value).flatMap(([key, part]) => search(part, values, [...path, key]));
}

/** These are read before any run, or are stored. */
const IN_THE_CLEAR = /^(apiVersion|kind|metadata\.(name|namespace|annotations))$/;

/**
 * For each object, the paths of the values that are made of secrets. `withDecoys` is undefined if
 * the chart refused all decoys. Unless they differ from the secrets `throughout`, a piece of a
 * secret may be in both renders, so each secret's text is searched for too.
 */
export function findSecrets(
  objects: readonly SourceObject[],
  withDecoys: readonly SourceObject[] | undefined,
  throughout: boolean,
  values: EarlyValues,
): Path[][] {
  const others = counterparts(objects, withDecoys ?? []);
  return objects.map(({ object, site }, index) => {
    const found = [
      ...(others[index] ? differences(object, others[index]) : []),
      ...(others[index] && throughout ? [] : search(object, values, [])),
    ];
    const kind = textAt(object, 'kind');
    const isRenamed =
      !others[index] &&
      withDecoys?.some((one) => one.site.file === site.file && textAt(one.object, 'kind') === kind);
    if (!isRenamed && !found.some((path) => IN_THE_CLEAR.test(path.join('.')))) return found;
    throw new TrueupError(
      'INVALID_VALUE',
      "The chart makes an object's name, or the key of an annotation, from a secret.",
      { site, hint: 'These are shown and stored. Give that value without secret().' },
    );
  });
}

const first = ([value]: readonly unknown[]): unknown => value;

/**
 * Marks the values at `paths` as secrets, in place. Each takes `sources` along, so that a run
 * knows those too, should a server quote one alone.
 */
export function markSecrets(object: unknown, paths: readonly Path[], sources: unknown): void {
  // The deepest go first, since nothing can be reached inside a secret.
  const distinct = new Map(paths.map((path) => [JSON.stringify(path), path]));
  for (const path of [...distinct.values()].sort((a, b) => b.length - a.length)) {
    const value = valueAt(object, ...path);
    if (value === undefined) continue;
    (valueAt(object, ...path.slice(0, -1)) as Json)[path.at(-1)!] = secret([value, sources]).map(
      first,
    );
  }
}
