// apt's two formats for sources: one-line entries in .list files, and deb822 stanzas in .sources files.

/** A paragraph of a .sources file. */
export interface Stanza {
  /** By their names in lower case. A value that goes on over several lines has line breaks. */
  readonly fields: ReadonlyMap<string, string>;
  /** The index of its first line, and that of the line after its last. */
  readonly start: number;
  readonly end: number;
}

/** One suite of one repository, and the keyring that may sign it. */
export interface Source {
  readonly url: string;
  readonly suite: string;
  readonly signedBy: string;
}

export const linesOf = (text: string): string[] =>
  text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);

export const wordsOf = (value = ''): string[] => value.split(/\s+/).filter(Boolean);

export const isYes = (value: string): boolean => !/^(no|false|without|off|disable|0)$/i.test(value);

export function parseStanzas(text: string): Stanza[] {
  const stanzas: { fields: Map<string, string>; start: number; end: number }[] = [];
  let open: (typeof stanzas)[number] | undefined;
  let name = '';
  for (const [index, line] of linesOf(text).entries()) {
    if (line === '') open = undefined;
    if (line.trim() === '' || line.startsWith('#')) continue;
    if (!open) stanzas.push((open = { fields: new Map(), start: index, end: index }));
    open.end = index + 1;
    const [, next, value = line] = /^([^\s:]+)\s*:(.*)$/.exec(line) ?? [];
    const before = next === undefined ? `${open.fields.get(name) ?? ''}\n` : '';
    name = next?.toLowerCase() ?? name;
    open.fields.set(name, (before + value.trim()).trim());
  }
  return stanzas;
}

export function sourcesOfStanza({ fields }: Stanza): Source[] {
  if (!isYes(fields.get('enabled') ?? 'yes')) return [];
  const signedBy = fields.get('signed-by') ?? '';
  return wordsOf(fields.get('uris')).flatMap((url) =>
    wordsOf(fields.get('suites')).map((suite) => ({ url, suite, signedBy })),
  );
}

export const sourcesOfList = (text: string): Source[] =>
  [
    ...text.matchAll(/^[ \t]*deb(?:-src)?[ \t]+(?:\[([^\]\n]*)\][ \t]*)?(\S+)[ \t]+([^\s#]+)/gm),
  ].map(([, options = '', url = '', suite = '']) => ({
    url,
    suite,
    signedBy: /signed-by=(\S+)/.exec(options)?.[1] ?? '',
  }));

/** Sources with one key share their files in apt's lists, whatever their scheme and credentials. */
export const keyOfSource = ({ url, suite }: Pick<Source, 'url' | 'suite'>): string =>
  `${url.replace(/^[^:]*:(\/\/([^/]*@)?)?/, '').replace(/\/+$/, '')} ${suite}`;

/** The text of a file of either format, with each keyring's path replaced. */
export const mapKeyrings = (text: string, map: (path: string) => string): string =>
  text.replace(/^signed-by\s*:.*(\r?\n[ \t].*)*|signed-by=[^\s\]]+/gim, (setting) =>
    setting.includes('BEGIN PGP') ? setting : setting.replace(/(?<=[\s:=,])\/[^\s,]+/g, map),
  );
