import { isUtf8 } from 'node:buffer';
import type { Alias, ParsedNode, Scalar, YAMLMap } from 'yaml';
import { TrueupError } from '../../core/errors.js';
import { lazyPackage } from '../../core/lazy.js';
import type { Site } from '../../core/site.js';
import { isJsonFile, shownKey, type YamlMap, type YamlNode, type YamlScalar } from './nodes.js';

export const yaml = lazyPackage<typeof import('yaml')>('yaml');

export const MAX_NESTING = 150;

/** How many values the aliases of a file may stand for. Each 100 characters of text count as one. */
const MAX_EXPANSION = 1_000_000;

const STANDARD_TAG = /^(!|tag:yaml\.org,2002:(str|int|float|bool|null|map|seq))$/;
/** The further tags of YAML 1.1, which PyYAML writes. */
const KUBECTL_TAG = /^tag:yaml\.org,2002:(binary|timestamp|value|set|omap|pairs)$/;
const JSON_WORD = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$/;

export const syntaxError = (site: Site, problem: string, hint: string): TrueupError =>
  new TrueupError('LOAD_FAILED', `This cannot be read as YAML or JSON: ${problem}.`, {
    site,
    hint,
  });

export const tooDeep = (site: Site): TrueupError =>
  syntaxError(site, `it is nested more than ${MAX_NESTING} levels deep`, 'Flatten it.');

interface Anchor {
  readonly node: YamlNode;
  /** The number of values in the node, and of levels, with its aliases expanded. */
  readonly size: number;
  readonly height: number;
}

interface Options {
  readonly kubectl?: boolean;
  readonly lastKeyWins?: boolean;
  readonly onError?: (error: TrueupError) => void;
}

/** Converts the parser's nodes to `YamlNode`s. An alias shares its anchor's node, and is not copied. */
export class NodeBuilder {
  readonly #siteAt: (offset: number) => Site;
  readonly #options: Options;
  /** By name. The value is undefined while the anchor's own node is still being read. */
  readonly #anchors = new Map<string, Anchor | undefined>();
  #size = 0;
  #expanded = 0;
  #merged = 0;
  #deepest = 0;

  constructor(siteAt: (offset: number) => Site, options: Options) {
    this.#siteAt = siteAt;
    this.#options = options;
  }

  document(contents: ParsedNode): YamlNode {
    this.#anchors.clear();
    return this.#node(contents, 0);
  }

  #report(site: Site, problem: string, hint: string): void {
    const error = syntaxError(site, problem, hint);
    if (!this.#options.onError) throw error;
    this.#options.onError(error);
  }

  #node(parsed: ParsedNode, depth: number): YamlNode {
    const site = this.#siteAt(parsed.range[0]);
    if (yaml().isAlias(parsed)) return this.#alias(parsed, site, depth);
    const { tag, anchor } = parsed;
    const isKnown =
      tag === undefined ||
      STANDARD_TAG.test(tag) ||
      (this.#options.kubectl && KUBECTL_TAG.test(tag));
    if (!isKnown) {
      const hint = 'Put it in quotes if it is text.';
      this.#report(site, 'a value starts with a tag (!) that is unknown', hint);
    }
    if (anchor) this.#anchors.set(anchor, undefined);
    const [size, deepest] = [this.#size++, this.#deepest];
    this.#deepest = depth;
    const node: YamlNode = yaml().isScalar(parsed)
      ? this.#scalar(parsed, site)
      : yaml().isMap(parsed)
        ? this.#map(parsed, site, depth + 1)
        : { kind: 'list', site, items: parsed.items.map((item) => this.#node(item, depth + 1)) };
    if (anchor)
      this.#anchors.set(anchor, { node, size: this.#size - size, height: this.#deepest - depth });
    this.#deepest = Math.max(deepest, this.#deepest);
    return node;
  }

  #alias({ source }: Alias, site: Site, depth: number): YamlNode {
    const target = this.#anchors.get(source);
    if (!target) {
      const problem = this.#anchors.has(source) ? 'is inside its own anchor' : 'has no anchor';
      const hint = 'Define the anchor before it, or quote the value.';
      throw syntaxError(site, `an alias (*) ${problem}`, hint);
    }
    this.#size += target.size;
    this.#expanded += target.size;
    this.#deepest = Math.max(this.#deepest, depth + target.height);
    if (this.#deepest > MAX_NESTING) throw tooDeep(site);
    if (this.#expanded <= MAX_EXPANSION) return target.node;
    throw syntaxError(site, 'its aliases expand to more than a million values', 'Use fewer.');
  }

  #scalar({ source: text, type, tag }: Scalar.Parsed, site: Site): YamlScalar {
    this.#size += Math.floor(text.length / 100);
    if (this.#options.kubectl && tag?.endsWith(':binary'))
      return { kind: 'scalar', site, text: decodeBinary(text, site), quoted: true };
    const quoted = tag === undefined ? type !== 'PLAIN' : /(^!|:str)$/.test(tag);
    // Checked here because the YAML parser would read a // comment as part of the next key.
    if (!quoted && isJsonFile(site.file) && !this.#options.kubectl && !JSON_WORD.test(text)) {
      const hint = 'Put text in double quotes. JSON has no comments, and no numbers like 0644.';
      throw syntaxError(site, 'this is no JSON value', hint);
    }
    return { kind: 'scalar', site, text, quoted };
  }

  #map(parsed: YAMLMap.Parsed, site: Site, depth: number): YamlMap {
    const { kubectl, lastKeyWins } = this.#options;
    const entries = new Map<string, { key: YamlScalar; value: YamlNode }>();
    const written = new Map<string, YamlNode>();
    for (const pair of parsed.items) {
      const key = this.#node(pair.key, depth);
      if (key.kind !== 'scalar') {
        const hint = kubectl
          ? 'Pipe the output of helm template to -f -.'
          : 'Put it in quotes if it is text. For a variable, write { $var: name }.';
        throw syntaxError(key.site, 'it holds a {{ template }}, or a key that is not text', hint);
      }
      if (!pair.value && !kubectl) {
        const hint = 'Put a space after the colon, and quotes around text that holds a comma.';
        this.#report(key.site, 'a key has no value', hint);
        continue;
      }
      const value = pair.value
        ? this.#node(pair.value, depth)
        : { ...key, text: '', quoted: false };
      if (key.text === '<<' && !key.quoted) {
        const added = merged(value);
        // Merges inside merges copy the same entries at each level, with no alias to count.
        if ((this.#merged += added.size) > MAX_EXPANSION)
          throw syntaxError(key.site, 'its merge keys copy more than a million keys', 'Use fewer.');
        for (const [name, entry] of added)
          if (kubectl || !entries.has(name)) entries.set(name, entry);
        continue;
      }
      const first = written.get(key.text);
      if (first && !lastKeyWins && !(kubectl && isSame(first, value))) {
        const problem = `${shownKey(key.text)} is given twice, first on line ${first.site.line}`;
        this.#report(key.site, problem, 'Keep one.');
        continue;
      }
      written.set(key.text, value);
      entries.set(key.text, { key, value });
    }
    return { kind: 'map', site, entries };
  }
}

/** kubectl would replace bytes that are not text, and so store other data than the file has. */
function decodeBinary(text: string, site: Site): string {
  const base64 = text.replaceAll('\n', '');
  const bytes = Buffer.from(base64, 'base64');
  const isBase64 = base64.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(base64);
  if (isBase64 && isUtf8(bytes)) return bytes.toString();
  throw isBase64
    ? syntaxError(
        site,
        'a !!binary value is not UTF-8 text',
        'Leave the tag out, in a field that takes base64.',
      )
    : syntaxError(site, 'a !!binary value is not base64', 'Correct it, or leave the tag out.');
}

function isSame(a: YamlNode, b: YamlNode | undefined): boolean {
  if (a.kind === 'scalar') return b?.kind === 'scalar' && a.text === b.text;
  if (a.kind === 'list') {
    return (
      b?.kind === 'list' &&
      a.items.length === b.items.length &&
      a.items.every((item, index) => isSame(item, b.items[index]))
    );
  }
  return (
    b?.kind === 'map' &&
    a.entries.size === b.entries.size &&
    [...a.entries].every(([key, { value }]) => isSame(value, b.entries.get(key)?.value))
  );
}

/** The entries that a merge key adds. If several maps have the same key, the first wins. */
function merged(value: YamlNode): YamlMap['entries'] {
  const entries = new Map<string, { key: YamlScalar; value: YamlNode }>();
  for (const source of value.kind === 'list' ? value.items : [value]) {
    if (source.kind !== 'map') {
      const problem = 'a merge key (<<) is given something other than maps';
      throw syntaxError(value.site, problem, 'Give it an alias of a map, or a list of those.');
    }
    for (const [name, entry] of source.entries) if (!entries.has(name)) entries.set(name, entry);
  }
  return entries;
}
