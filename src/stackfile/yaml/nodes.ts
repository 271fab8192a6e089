import type { Site } from '../../core/site.js';

/** A value of a YAML or JSON file, with its line and column. Aliases and merge keys are already resolved. */
export type YamlNode = YamlScalar | YamlList | YamlMap;

/** A single value as it was written. What `1.10` or `no` means is for the reader to say. */
export interface YamlScalar {
  readonly kind: 'scalar';
  readonly site: Site;
  readonly text: string;
  /** In quotes, in a block, or tagged `!!str`: it can only be text. */
  readonly quoted: boolean;
  /** @internal From the command line, the environment or `$file`. No such text is read as null. */
  readonly external?: boolean;
}

/** A sequence in a YAML document. */
export interface YamlList {
  readonly kind: 'list';
  readonly site: Site;
  readonly items: readonly YamlNode[];
}

/** A mapping in a YAML document. */
export interface YamlMap {
  readonly kind: 'map';
  readonly site: Site;
  /** By the text of the key. */
  readonly entries: ReadonlyMap<string, { readonly key: YamlScalar; readonly value: YamlNode }>;
}

export const isNull = (node: YamlNode): boolean =>
  node.kind === 'scalar' &&
  !node.quoted &&
  !node.external &&
  /^(~|null|Null|NULL|)$/.test(node.text);

export const isJsonFile = (file: string): boolean => /\.json$/i.test(file);

/** A key as an error may quote it. An unusual key is not quoted: it may be a mistyped `password:value`. */
export const shownKey = (key: string): string => (/^[\w$./@-]{1,64}$/.test(key) ? key : 'this key');
