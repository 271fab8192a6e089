// How an inventory's text lies in ConfigMaps: their names, and the order of the parts.
import { gunzipSync } from 'node:zlib';
import type { OtherInventory } from '../../src/index.js';
import { nameOf } from './client/names.js';
import { textAt, type Json } from './client/plain-data.js';

export { nameOf };

export const partName = (stack: string, generation: string, index: number): string =>
  `${nameOf(stack)}.part-${generation}-${index}`;

export const placeOf = (namespace: string): string => `namespace ${namespace}`;

export const byName = (objects: readonly Json[]): Map<string, Json> =>
  new Map(objects.map((object) => [textAt(object, 'metadata', 'name') ?? '', object]));

/** The head, and the parts of its generation in order, up to the first that is missing. */
export function partsOf(stack: string, objects: ReadonlyMap<string, Json>): Json[] {
  const head = objects.get(nameOf(stack));
  const generation = textAt(head, 'data', 'generation') ?? '';
  const parts: Json[] = [];
  for (let part = head; part; part = objects.get(partName(stack, generation, parts.length)))
    parts.push(part);
  return parts;
}

export function textOf(parts: readonly Json[]): string {
  const unpack = (part: Json): Buffer =>
    gunzipSync(Buffer.from(textAt(part, 'binaryData', 'gzip') ?? '', 'base64'));
  return Buffer.concat(parts.map(unpack)).toString();
}

function inventoriesOfNamespace(namespace: string, configMaps: readonly Json[]): OtherInventory[] {
  const objects = byName(configMaps);
  return [...objects].flatMap(([name, object]) => {
    const stack = textAt(object, 'data', 'stack');
    if (stack === undefined || name !== nameOf(stack)) return [];
    try {
      return { stack, place: placeOf(namespace), text: textOf(partsOf(stack, objects)) };
    } catch {
      // One damaged ConfigMap must not stop the deletions of every stack in the cluster.
      return [];
    }
  });
}

/** The inventories among ConfigMaps of any namespaces, as far as each can be read. */
export function inventoriesIn(configMaps: readonly Json[]): OtherInventory[] {
  const byNamespace = new Map<string, Json[]>();
  for (const object of configMaps) {
    const namespace = textAt(object, 'metadata', 'namespace') ?? '';
    if (!byNamespace.get(namespace)?.push(object)) byNamespace.set(namespace, [object]);
  }
  return [...byNamespace].flatMap(([namespace, objects]) =>
    inventoriesOfNamespace(namespace, objects),
  );
}
