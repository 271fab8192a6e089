// dnf.conf and .repo files.

/** The settings of each section. A value that goes on over several lines has line breaks. */
export type Sections = Map<string, Map<string, string>>;

const HEADER = /^\s*\[([^\]]+)\]/;
const SETTING = /^([^\s#;=[][^=]*?)\s*=(.*)$/;
const isContinuation = (line: string): boolean => /^\s+[^\s#;[]/.test(line);

export function parseIni(text: string): Sections {
  const sections: Sections = new Map();
  let section: Map<string, string> | undefined;
  let key: string | undefined;
  for (const line of text.split(/\r?\n/)) {
    const [, name] = HEADER.exec(line) ?? [];
    const [, nextKey, value = ''] = SETTING.exec(line) ?? [];
    if (name !== undefined) {
      sections.set(name, (section = sections.get(name) ?? new Map<string, string>()));
      key = undefined;
    } else if (nextKey !== undefined) section?.set((key = nextKey), value.trim());
    else if (key !== undefined && isContinuation(line))
      section?.set(key, `${section.get(key)}\n${line.trim()}`.trim());
  }
  return sections;
}

export const formatIni = (sections: Sections): string =>
  [...sections]
    .flatMap(([name, settings]) => [
      `[${name}]\n`,
      ...[...settings].map(([key, value]) => `${key}=${value.replaceAll('\n', '\n ')}\n`),
    ])
    .join('');

export const itemsOf = (value = ''): string[] => value.split(/[\s,]+/).filter(Boolean);

export const isOn = (value: string): boolean => /^(1|yes|true|on)$/i.test(value);

/** The lines before a section, those of it, and those after. A missing one is empty, at the end. */
export function splitAtSection(text: string, name: string): [string[], string[], string[]] {
  const lines = text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
  const start = lines.findIndex((line) => HEADER.exec(line)?.[1] === name);
  if (start < 0) return [lines, [], []];
  const next = lines.findIndex((line, index) => index > start && HEADER.test(line));
  let end = next < 0 ? lines.length : next;
  // Comments just above the next section are about that one.
  while (/^\s*([#;]|$)/.test(lines[end - 1] ?? '-')) end--;
  return [lines.slice(0, start), lines.slice(start, end), lines.slice(end)];
}
