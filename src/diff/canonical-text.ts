import { kindOf } from '../core/brands.js';
import type { Field } from '../core/field-types.js';
import { byText, isNil } from '../core/objects.js';
import { fits, holdsItems, isContainer, partsOf } from '../values/containers.js';
import { concrete } from '../values/untyped.js';
import { actualForm } from './leaves.js';

/**
 * Text that equal resolved values share, with their secrets in it. Undefined while a part is unknown.
 * Stored digests are built on it, so its output must never change.
 */
export function canonicalText(field: Field, value: unknown): string | undefined {
  const kind = kindOf(value);
  if (isNil(value) || kind === 'absent') return kind ?? 'null';
  if (kind === 'unknown') return undefined;
  const type = concrete(field.type, value);
  if (!isContainer(type)) return actualForm(type, value);
  if (!fits(type, value)) return undefined;
  const texts: string[] = [];
  for (const part of partsOf(type, value)) {
    if (isNil(part.value) && !holdsItems(type)) continue;
    const text = canonicalText(part.field, part.value);
    if (text === undefined) return undefined;
    texts.push(holdsItems(type) ? text : `${JSON.stringify(part.key)}:${text}`);
  }
  return `[${(type.kind === 'list' ? texts : texts.sort(byText)).join(',')}]`;
}
