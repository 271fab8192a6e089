// What the inventory keeps to say that an object was given a value, with nothing of the value in it.
import { createHash } from 'node:crypto';
import { isObject } from '../../../core/objects.js';
import { secretPathsOf } from '../../../diff/build-changes.js';
import { toPlain } from '../../../diff/display/plain.js';
import { fits, isContainer, partsOf } from '../../../values/containers.js';
import { ANY_TYPE } from '../../../values/field.js';
import { isOutput, RECIPE } from '../../../values/output.js';
import type { TaskResolver } from '../../../values/resolve.js';
import { isContent } from '../../../values/resource.js';
import { contains, isKnown } from '../../../values/scan.js';
import { concrete } from '../../../values/untyped.js';
import type { FindServices } from '../find.js';
import { resolveValue } from '../resolve-value.js';
import { sourcesIn, type Place, type Source } from './places.js';

/** Tells one value of a source from the next. Undefined if this stack has not seen it made. */
export const generationOf = (
  { inventory }: Pick<FindServices, 'inventory'>,
  { node, field }: Source,
): string | undefined => inventory.entryOf(node.key)?.generations?.[field];

/**
 * A digest of the generations that a place takes, and of the plain values that it combines them
 * with. Secrets, resources and the code of functions do not count. Undefined while a part is unknown.
 */
export function receiptFor(
  services: FindServices,
  resolver: TaskResolver,
  { declared, trail }: Place,
): string | undefined {
  const { graph, redactor } = services;
  let known = true;
  const plain = (value: unknown): unknown => {
    const { resolved } = resolveValue('value', value, resolver);
    if (resolved.secrets.length + secretPathsOf(resolved).length > 0) return null;
    if (contains(resolved.values, isContent)) return null;
    known &&= isKnown(resolved.values);
    const data = toPlain(resolved.values);
    return redactor.occursIn(data) ? null : data;
  };
  const formOf = (value: unknown, isSecret: boolean): unknown => {
    const sources = sourcesIn(graph, value);
    if (sources.length === 0) return isSecret ? null : plain(value);
    const recipe = isOutput(value) ? value[RECIPE]() : undefined;
    if (isSecret || (recipe && (!('inputs' in recipe) || recipe.secret)))
      return sources.map((one) => generationOf(services, one) ?? `${one.node.key} ${one.field}`);
    if (recipe) {
      const inputs = recipe.inputs.map((input) => formOf(input, false));
      const text = recipe.form && 'strings' in recipe.form && plain(recipe.form.strings);
      return text ? [text, ...inputs] : inputs.flat();
    }
    const type = concrete(ANY_TYPE, value);
    if (!isObject(value) || !isContainer(type) || !fits(type, value)) return null;
    return partsOf(type, value).map((part) => [part.key, formOf(part.value, false)]);
  };
  const isSecret = trail.some(({ field }) => field.secret);
  const text = JSON.stringify(formOf(declared, isSecret));
  return known ? createHash('sha256').update(text).digest('hex').slice(0, 16) : undefined;
}
