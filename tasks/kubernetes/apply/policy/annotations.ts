import { TrueupError } from '../../../../src/index.js';
import { valueAt, type Json } from '../../client/plain-data.js';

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
