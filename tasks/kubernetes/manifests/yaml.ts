import { parseYaml, type YamlNode } from '../../../src/index.js';
import { isRecord, textAt, valueAt } from '../client/plain-data.js';
import { toData } from '../client/yaml-data.js';
import { ValueCount } from './limits.js';

/** One object of a file, and the line on which it starts. */
export interface ParsedObject {
  readonly object: unknown;
  readonly line: number;
}

function flatten(object: unknown, node: YamlNode): ParsedObject[] {
  const { line } = node.site;
  const kind = textAt(object, 'kind') ?? '';
  if (!isRecord(object) || !kind.endsWith('List') || !('items' in object))
    return [{ object, line }];
  const items = object.items ?? [];
  if (!Array.isArray(items)) return [{ object, line }];
  const list = node.kind === 'map' ? node.entries.get('items')?.value : undefined;
  // The items of a typed list, as the server returns them, do not repeat their kind.
  const implied =
    kind === 'List' ? {} : { apiVersion: valueAt(object, 'apiVersion'), kind: kind.slice(0, -4) };
  return items.flatMap((item: unknown, index) =>
    flatten(
      isRecord(item) ? { ...implied, ...item } : item,
      list?.kind === 'list' ? list.items[index]! : node,
    ),
  );
}

/**
 * The objects in a YAML or JSON file, with `…List` kinds expanded and empty documents skipped.
 * `lastKeyWins` is for text that its user cannot correct, such as a chart's.
 */
export function parseObjects(
  bytes: Uint8Array,
  file: string,
  count = new ValueCount(),
  { lastKeyWins = false } = {},
): ParsedObject[] {
  return parseYaml(bytes, file, { kubectl: true, lastKeyWins }).flatMap((node) => {
    count.add(node);
    return flatten(toData(node), node);
  });
}
