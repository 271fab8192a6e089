import { joined } from '../../values/output.js';
import type { YamlNode, YamlScalar } from '../yaml/nodes.js';
import { isFaulty, TEXT, type Place, type Reader } from './context.js';

const PLACEHOLDER = /^ *(var|env|output) +(\S|\S.*\S) *$/;

/** `$join`: plain text if every part is, and else an output. Undefined after a mistake. */
export function readJoin(reader: Reader, list: YamlNode, place: Place): unknown {
  const { mistakes } = reader.scope;
  if (list.kind !== 'list') return mistakes.add(list, '$join takes a list of parts.');
  const inner = { ...place, path: `A part of ${place.path}` };
  const parts = list.items.map((item) => reader.read(item, { ...TEXT, required: true }, inner));
  if (isFaulty(parts)) return undefined;
  const strings = [''];
  const values: unknown[] = [];
  for (const part of parts) {
    if (typeof part === 'string') strings.push(strings.pop()! + part);
    else {
      values.push(part);
      strings.push('');
    }
  }
  return values.length === 0 ? strings[0] : joined(strings, values);
}

/** `$text`: a `$join` of the text around the placeholders, and of the directives that they name. */
export function readTemplate(reader: Reader, template: YamlNode, place: Place): unknown {
  const { mistakes } = reader.scope;
  if (template.kind !== 'scalar') return mistakes.add(template, '$text takes text.');
  const { site } = template;
  const piece = (text: string): YamlScalar => ({ kind: 'scalar', site, text, quoted: true });
  const [first = '', ...rest] = template.text.split('${{');
  const items: YamlNode[] = [piece(first)];
  for (const [index, chunk] of rest.entries()) {
    const end = chunk.indexOf('}}');
    const [, word, argument = ''] = (end >= 0 && PLACEHOLDER.exec(chunk.slice(0, end))) || [];
    if (word === undefined) {
      return mistakes.add(
        template,
        `Placeholder ${index + 1} of ${place.path} cannot be read.`,
        'Write ${{ var name }}, ${{ env NAME }} or ${{ output type/name.field }}. For text that holds ${{ itself, use $join.',
      );
    }
    const entries = new Map([[`$${word}`, { key: piece(word), value: piece(argument) }]]);
    items.push({ kind: 'map', site, entries }, piece(chunk.slice(end + 2)));
  }
  return readJoin(reader, { kind: 'list', site, items }, place);
}
