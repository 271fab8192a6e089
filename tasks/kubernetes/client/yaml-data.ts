// What YAML values mean to kubectl.
import { TrueupError, type YamlNode, type YamlScalar } from '../../../src/index.js';

const INTEGER = /^[-+]?(0[bB][01][01_]*|0[oO][0-7][0-7_]*|0[xX][\da-fA-F][\da-fA-F_]*|\d[\d_]*)$/;
const FLOAT = /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/;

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
  const number = FLOAT.test(text) ? Number(text.replaceAll('_', '')) : NaN;
  return Number.isFinite(number) ? number : text;
}

export function toData(node: YamlNode): unknown {
  if (node.kind === 'scalar') return scalar(node);
  if (node.kind === 'list') return node.items.map(toData);
  return Object.fromEntries(
    Array.from(node.entries.values(), ({ key, value }) => [
      String(scalar(key) ?? ''),
      toData(value),
    ]),
  );
}
