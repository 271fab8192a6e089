// Where declarations have generated values.
import { TrueupError } from '../core/errors.js';
import type { Field } from '../core/field-types.js';
import { getKey } from '../core/objects.js';
import { joinPath } from '../core/paths.js';
import { formatSite, siteOf } from '../core/site.js';
import { siteOfTask } from '../model/declare.js';
import type { Stack } from '../model/stack.js';
import { classOf, schemaOf } from '../model/task-type.js';
import {
  holdsGenerated,
  mayHaveGenerated,
  misplacedGenerated,
} from '../values/computed/generated.js';
import { fits, holdsItems, isContainer, partsOf } from '../values/containers.js';
import { generatorOf, type Generator } from '../values/output.js';
import { concrete } from '../values/untyped.js';
import type { Node } from './node.js';

/** A field, member or map entry that is declared as a generated value. */
export interface GeneratedPlace {
  readonly path: string;
  /** The keys from the task's field down. */
  readonly keys: readonly string[];
  readonly field: Field;
  readonly generator: Generator;
}

const NONE: readonly GeneratedPlace[] = [];
const known = new WeakMap<Node, readonly GeneratedPlace[]>();

export function generatedPlacesOf(node: Node): readonly GeneratedPlace[] {
  if (!mayHaveGenerated()) return NONE;
  let places = known.get(node);
  if (!places) {
    places = schemaOf(classOf(node.task)).table.fields.flatMap((field) =>
      placesIn(field, getKey(node.task, field.name), [field.name]),
    );
    known.set(node, places);
  }
  return places;
}

function placesIn(field: Field, value: unknown, keys: string[]): readonly GeneratedPlace[] {
  if (!holdsGenerated(value)) return NONE;
  const generator = generatorOf(value);
  if (generator)
    return [{ path: keys.reduce((path, key) => joinPath(path, key), ''), keys, field, generator }];
  const type = concrete(field.type, value);
  if (!isContainer(type) || holdsItems(type) || !fits(type, value)) return NONE;
  return partsOf(type, value).flatMap((part) =>
    placesIn(part.field, part.value, [...keys, part.key]),
  );
}

/** An error for each generated value that is in a second place, or in a named output. */
export function strayGenerated(stack: Stack, nodes: readonly Node[]): TrueupError[] {
  if (!mayHaveGenerated()) return [];
  const errors: TrueupError[] = [];
  const firsts = new Map<Generator, readonly [Node, GeneratedPlace]>();
  for (const node of nodes) {
    for (const place of generatedPlacesOf(node)) {
      const first = firsts.get(place.generator);
      if (first) errors.push(usedTwice(node, place, ...first));
      else firsts.set(place.generator, [node, place]);
    }
  }
  for (const { name, value, trace } of stack.outputs) {
    if (!holdsGenerated(value)) continue;
    const detail = misplacedGenerated(`The output ${name}`, 'outputs are not stored');
    errors.push(new TrueupError('INVALID_VALUE', detail, { site: siteOf(trace) }));
  }
  return errors;
}

function usedTwice(
  { key, task }: Node,
  { path }: GeneratedPlace,
  other: Node,
  first: GeneratedPlace,
): TrueupError {
  const site = siteOfTask(other.task);
  const there = `${first.path} of ${other.key}${site ? `, at ${formatSite(site)}` : ''}`;
  return new TrueupError(
    'INVALID_VALUE',
    `${path} has the same generated value as ${there}. Each place keeps its own, so they would differ.`,
    {
      task: key,
      site: siteOfTask(task),
      hint: `For equal values, keep it in one task, and give the others output(thatTask, '${first.keys[0]}'). For different ones, call randomPassword() or generated() for each.`,
    },
  );
}
