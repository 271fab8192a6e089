import type { Scalar } from 'yaml';
import { yaml } from './build-nodes.js';

/** Text that no YAML reader takes for anything else. */
const PLAIN =
  /^(?!(null|true|false|yes|no|on|off|y|n)$)([a-z$/]|\.\/|\.\.\/)([\w$./@ -]*[\w$./@-])?$/i;

/** Multi-line text that survives as a literal block, even in an editor that trims white space. */
const BLOCK =
  /^(?!\s)(?![^]*([^\S\n]\n|[^\S\n]$|\n\n$))[^\p{C}\p{Zl}\p{Zp}]*(\n[^\p{C}\p{Zl}\p{Zp}]*)+$/u;

const styleOf = (text: string, isKey: boolean): Scalar.Type =>
  PLAIN.test(text) ? 'PLAIN' : !isKey && BLOCK.test(text) ? 'BLOCK_LITERAL' : 'QUOTE_DOUBLE';

/** Plain data as YAML, with every string that could be misread in quotes. */
export function formatYaml(data: object): string {
  const { Document, isScalar, visit } = yaml();
  const document = new Document(data, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(role, node) {
      if (typeof node.value === 'string') node.type = styleOf(node.value, role === 'key');
    },
    Map(_, node) {
      const [first] = node.items;
      const isDirective = isScalar(first?.key) && /^\$[a-z]/.test(String(first.key.value));
      if (isDirective && isScalar(first.value) && !String(first.value.value).includes('\n'))
        node.flow = true;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
