import { joined } from '../../values/output.js';
import type { YamlNode, YamlScalar } from '../yaml/nodes.js';
import { TEXT } from '../format/fields.js';
import { isInvalid, type ValuePosition, type Reader } from './context.js';

const PLACEHOLDER = /^ *(var|env|output|unique) +(\S|\S.*\S) *$/;

/** `$join`: plain text if every part is plain text, and otherwise an output. Undefined after an error. */
export function readJoin(reader: Reader, list: YamlNode, position: ValuePosition): unknown {
  const { errors } = reader.context;
  if (list.kind !== 'list') return errors.add(list, '$join takes a list of parts.');
  const inner = { ...position, path: `A part of ${position.path}`, beforeTransform: false };
  const parts = list.items.map((item) => reader.read(item, { ...TEXT, required: true }, inner));
  if (isInvalid(parts)) return undefined;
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
export function readTemplate(reader: Reader, template: YamlNode, position: ValuePosition): unknown {
  const { errors } = reader.context;
  if (template.kind !== 'scalar') return errors.add(template, '$text takes text.');
  const { site } = template;
  const piece = (text: string): YamlScalar => ({ kind: 'scalar', site, text, quoted: true });
  const [first = '', ...rest] = template.text.split('${{');
  // Before the parts are made, since each placeholder takes several nodes.
  reader.context.budget.spend(template, 4 * rest.length);
  const items: YamlNode[] = [piece(first)];
  for (const [index, chunk] of rest.entries()) {
    const end = chunk.indexOf('}}');
    const [, word, argument = ''] = (end >= 0 && PLACEHOLDER.exec(chunk.slice(0, end))) || [];
    if (word === undefined) {
      return errors.add(
        template,
        `Placeholder ${index + 1} of ${position.path} cannot be read.`,
        'Write ${{ var name }}, ${{ env NAME }}, ${{ unique name }} or ${{ output type/name.field }}. For text that holds ${{ itself, use $join.',
      );
    }
    const entries = new Map([[`$${word}`, { key: piece(word), value: piece(argument) }]]);
    items.push({ kind: 'map', site, entries }, piece(chunk.slice(end + 2)));
  }
  return readJoin(reader, { kind: 'list', site, items }, position);
}
