import { parseYaml, TrueupError, type YamlNode, type YamlScalar } from '../../../src/index.js';
import { isRecord, textAt, valueAt } from '../client/plain-data.js';
import { ValueCount } from './limits.js';

/** One object of a file, and the line on which it starts. */
export interface ParsedObject {
  readonly object: unknown;
  readonly line: number;
}

const INTEGER = /^[-+]?(0[bB][01][01_]*|0[oO][0-7][0-7_]*|0[xX][\da-fA-F][\da-fA-F_]*|\d[\d_]*)$/;
const FLOAT = /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d{1,2})?$/;

function integer({ text, site }: YamlScalar): number {
  const size = Number(text.replace(/^[-+]|_/g, '').replace(/^0(?=[0-7]+$)/, '0o'));
  if (Number.isSafeInteger(size)) return text.startsWith('-') ? -size : size;
  throw new TrueupError('LOAD_FAILED', 'A whole number is beyond 2^53, and would lose digits.', {
    site,
    hint: 'Put it in quotes if it is text.',
  });
}

/** kubectl's scalars: those of YAML 1.1, with dates and `12:30` left as text, and with `0o644`. */
function scalar(node: YamlScalar): string | number | boolean | null {
  const { text } = node;
  if (node.quoted) return text;
  if (/^(~|null|Null|NULL|)$/.test(text)) return null;
  if (/^([yY]|yes|Yes|YES|true|True|TRUE|on|On|ON)$/.test(text)) return true;
  if (/^([nN]|no|No|NO|false|False|FALSE|off|Off|OFF)$/.test(text)) return false;
  if (INTEGER.test(text)) return integer(node);
  return FLOAT.test(text) ? Number(text.replaceAll('_', '')) : text;
}

function toData(node: YamlNode): unknown {
  if (node.kind === 'scalar') return scalar(node);
  if (node.kind === 'list') return node.items.map(toData);
  return Object.fromEntries(
    Array.from(node.entries.values(), ({ key, value }) => [
      String(scalar(key) ?? ''),
      toData(value),
    ]),
  );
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

/** The objects in a YAML or JSON file, with `…List` kinds expanded and empty documents skipped. */
export function parseObjects(
  bytes: Uint8Array,
  file: string,
  count = new ValueCount(),
): ParsedObject[] {
  return parseYaml(bytes, file, { kubectl: true }).flatMap((node) => {
    count.add(node);
    return flatten(toData(node), node);
  });
}
