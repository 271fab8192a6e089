import { isPlainObject, type Data } from '../../core/objects.js';
import { hasPlaceholder } from '../format/syntax.js';

export const escapeText = (text: string): unknown =>
  hasPlaceholder(text) ? { $literal: text } : text;

export const duration = (value: unknown): unknown =>
  typeof value === 'number' ? `${value}ms` : value;

/** Drops the members that are undefined, or an empty list or map. */
export function withoutEmpty(data: Data): Data {
  const isEmpty = (value: unknown): boolean =>
    value === undefined ||
    ((Array.isArray(value) || isPlainObject(value)) && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(data).filter(([, value]) => !isEmpty(value)));
}
