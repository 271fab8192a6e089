// Which lines of a file lie under which header. Four layouts are known: `[name]`, the `Host` and
// `Match` of OpenSSH, `name {` up to its closing brace, and a header with indented lines below it.
import { perFile, type TextFile } from './text-file.js';

/** The lines from `start` up to, but without, `end`. A section's range leaves out its header. */
export interface Range {
  readonly start: number;
  readonly end: number;
}

/** The layouts in which a section lasts until the next header. */
export type FlatLayout = 'ssh' | 'ini';

const HEADERS: Readonly<Record<FlatLayout, RegExp>> = {
  ssh: /^\s*(?:host|match)(?:\s*=\s*|\s+)[^\s=]/i,
  ini: /^\s*\[[^\s\]][^\]]*\]+\s*(?:[#;].*)?$/,
};

const SSH_NAME = /(?:sshd?[_.-]conf[^/]*|\.ssh\/conf[^/]*)(?:\.d\/[^/]+)?$/;
const SSHD_MATCH = /^\s*Match\s+(?:User|Group|Host|Address|LocalAddress|LocalPort|RDomain)\s/;

export const hasSshName = (path: string): boolean => SSH_NAME.test(path);

const looksLikeSshd = perFile(
  ({ path, lines }) => /conf[^/]*$/.test(path) && lines.some((line) => SSHD_MATCH.test(line)),
);

/** `path` is the declared one, which may be a link to the file. */
export const layoutOf = (file: TextFile, path: string): FlatLayout =>
  hasSshName(path) || hasSshName(file.path) || looksLikeSshd(file) ? 'ssh' : 'ini';

export const isHeader = (line: string, layout: FlatLayout): boolean => HEADERS[layout].test(line);

/** Neither blank nor a comment. */
export const isDirective = (line: string): boolean => /^\s*[^\s#;]/.test(line);

export const indentOf = (line: string): number => line.length - line.trimStart().length;

export function layoutOfHeader(header: string): FlatLayout | 'braces' | 'indented' {
  if (/\{\s*(?:#.*)?$/.test(header)) return 'braces';
  return isHeader(header, 'ini') ? 'ini' : isHeader(header, 'ssh') ? 'ssh' : 'indented';
}

/** Equal for all the ways to write one header. */
export const titleOf = (header: string): string =>
  header
    .replace(/(?:(?<=[\]{])\s*[#;]|\s#).*$/, '')
    .replace(/^\s*(host|match)[\s=]+/i, (_, word: string) => `${word.toLowerCase()} `)
    .replace(/\{\s*$/, ' {')
    .replace(/\s+/g, ' ')
    .trim();

/** The titles of the sections of OpenSSH whose settings hold for everyone. */
export const isGlobalTitle = (title: string): boolean => /^(?:|host \*|match all)$/i.test(title);

/** The sections of a file in one flat layout. */
export interface Outline {
  /** In order. The first is what precedes all headers, and has an empty title. */
  readonly sections: readonly (Range & { readonly title: string })[];
  /** For each line, the index of its section. A header counts to the section that it opens. */
  readonly indexAt: readonly number[];
}

function outline({ lines }: TextFile, layout: FlatLayout): Outline {
  const sections = [{ title: '', start: 0, end: lines.length }];
  const indexAt = lines.map((line, position) => {
    if (isHeader(line, layout)) {
      sections.at(-1)!.end = position;
      sections.push({ title: titleOf(line), start: position + 1, end: lines.length });
    }
    return sections.length - 1;
  });
  return { sections, indexAt };
}

const outlines = {
  ssh: perFile((file) => outline(file, 'ssh')),
  ini: perFile((file) => outline(file, 'ini')),
};

export const outlineOf = (file: TextFile, layout: FlatLayout): Outline => outlines[layout](file);

const positionsByTitle = perFile(({ lines }) => {
  const positions = new Map<string, number[]>();
  lines.forEach((line, position) => {
    const title = titleOf(line);
    if (!positions.get(title)?.push(position)) positions.set(title, [position]);
  });
  return positions;
});

/** For each line, how many braces are open before it. The last item is for the end of the file. */
export const braceDepths = perFile(({ lines }) => {
  const depths = [0];
  for (const line of lines) {
    const code = line.replace(/"(?:\\.|[^"\\])*"|'[^']*'|(?:^|\s)(?:#|\/\/).*/g, '');
    depths.push(depths.at(-1)! + code.split('{').length - code.split('}').length);
  }
  return depths;
});

/** Every section of the file that has this header, which is not empty. */
export function sectionsUnder(file: TextFile, header: string): Range[] {
  const { lines } = file;
  const layout = layoutOfHeader(header);
  return (positionsByTitle(file).get(titleOf(header)) ?? []).map((position) => {
    const start = position + 1;
    const endsAt = (i: number): boolean =>
      layout === 'braces'
        ? braceDepths(file)[i + 1]! < braceDepths(file)[start]!
        : layout === 'indented'
          ? isDirective(lines[i]!) && indentOf(lines[i]!) <= indentOf(lines[position]!)
          : isHeader(lines[i]!, layout);
    let end = start;
    while (end < lines.length && !endsAt(end)) end++;
    return { start, end };
  });
}

/** Whether a section of any layout may begin or end among these lines, seen from a line like `one`. */
export const hasBoundary = (lines: readonly string[], one: string): boolean =>
  lines.some(
    (line) =>
      isDirective(line) &&
      (/^\s*(?:Host|Match)\s|^\s*\}/.test(line) ||
        ['ini', 'braces'].includes(layoutOfHeader(line)) ||
        indentOf(line) < indentOf(one)),
  );

/** The directives from `start` up to the next header: those that a header just before would take in. */
export function directivesFrom(file: TextFile, start: number, layout: FlatLayout): string[] {
  const { sections, indexAt } = outlineOf(file, layout);
  const section = sections[indexAt[start] ?? -1];
  return section && section.start <= start
    ? file.lines.slice(start, section.end).filter(isDirective)
    : [];
}
