// Tells whether two declared values are equal, before a run has resolved them.
import { INSPECT } from '../../core/brands.js';
import type { Field } from '../../core/field-types.js';
import { getKey, isNil, isObject, isPlainObject } from '../../core/objects.js';
import { isAbsent } from '../../core/markers.js';
import { fits, holdsItems, isContainer, keyText, partsOf } from '../../values/containers.js';
import { ANY_TYPE } from '../../values/field.js';
import { canonicalJson, jsonData } from '../../values/json.js';
import { isOutput, RECIPE, type Output } from '../../values/output.js';
import { isContent, toContent, type Content } from '../../values/resource.js';
import { contains } from '../../values/scan.js';
import { concrete, encode, isAtom, takesJsonText } from '../../values/untyped.js';
import { labelOf } from '../declare.js';
import { isTask, type Task } from '../task.js';

/** The key of a task that has been added. */
export type KeyOf = (task: Task) => string | undefined;

const UNTYPED: Field = { type: ANY_TYPE };

/** Whether `value` is what `secret()` returned. */
export function isWrapped(value: unknown): value is Output<unknown> {
  if (!isOutput(value) || value[INSPECT]() !== '<secret>') return false;
  const recipe = value[RECIPE]();
  return 'inputs' in recipe && recipe.secret;
}

/** Whether `secret()` marks `value`, a part of it, or something that it is made from. */
export const holdsSecret = (value: unknown): boolean =>
  contains(value, (found) => {
    const recipe = isOutput(found) && found[RECIPE]();
    return recipe && 'inputs' in recipe && (recipe.secret || holdsSecret(recipe.inputs));
  });

/** The value without `secret()` around it, and parsed if it is JSON text in a field that takes that. */
export function literalOf({ type }: Field, given: unknown): unknown {
  let value = given;
  while (isWrapped(value)) [value] = (value[RECIPE]() as { inputs: readonly unknown[] }).inputs;
  if (typeof value !== 'string' || !(type.kind === 'json' || takesJsonText(type))) return value;
  try {
    return jsonData(value);
  } catch {
    // Only a secret can be invalid here. The run refuses it, without quoting it.
    return value;
  }
}

const serials = new WeakMap<object, number>();
let lastSerial = 0;

/** For what equals only itself. */
function serialOf(value: object): string {
  if (!serials.has(value)) serials.set(value, ++lastSerial);
  return `#${serials.get(value)}`;
}

/** Text that two values share if they are equal in this field. It holds secrets: never show it. */
export function valueText(field: Field, given: unknown, keyOf: KeyOf): string {
  const value = literalOf(field, given);
  if (isNil(value)) return 'nil';
  if (isAbsent(value)) return 'absent';
  if (typeof value === 'function') return serialOf(value);
  if (isTask(value)) return `task${JSON.stringify(keyOf(value) ?? labelOf(value))}`;
  if (isOutput(value)) return outputText(value, keyOf);
  const content = (field.type.kind === 'resource' || isContent(value)) && toContent(value);
  if (content) return contentText(content);
  const own = concrete(field.type, value);
  if (own.kind === 'json' && !contains(value, () => true)) return `json${canonicalJson(value)}`;
  if (!isObject(value) || isAtom(value))
    return `${own.name === 'any' ? typeof value : ''}${JSON.stringify(keyText(field, value))}`;
  if (own.kind === 'scalar' && isPlainObject(value) && !contains(value, () => true))
    return JSON.stringify(keyText(field, value));
  const type = isContainer(own) ? own : concrete(ANY_TYPE, value);
  if (!isContainer(type) || !fits(type, value)) return serialOf(value);
  const defaults = type.kind === 'object' ? type.table().defaults() : {};
  const texts = partsOf(type, value).flatMap(({ key, field: of, value: part }) => {
    if (holdsItems(type)) return valueText(of, part, keyOf);
    const member = part === undefined ? getKey(defaults, key) : part;
    return member === undefined ? [] : `${JSON.stringify(key)}:${valueText(of, member, keyOf)}`;
  });
  const parts = type.kind === 'list' ? texts : [...new Set(texts)].sort();
  return `${type.kind}(${parts.join()})`;
}

function outputText(output: Output<unknown>, keyOf: KeyOf): string {
  const recipe = output[RECIPE]();
  // A form says all that its function does, and each call makes that function anew.
  const data = 'form' in recipe && recipe.form ? { ...recipe, compute: undefined } : recipe;
  return `output${valueText(UNTYPED, data, keyOf)}`;
}

function contentText(content: Content): string {
  const origin = content.origin?.();
  if (!origin) return serialOf(content);
  return `content${'bytes' in origin ? content.measure()?.sha256 : encode(origin)}`;
}
