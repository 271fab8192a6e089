import { invalid } from '../system/errors.js';

const TOKEN = /\\.|(?<=^|\/)\*\*\/|\*+|\[[!^]?\]?[^\]/]*\]|./gsu;

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

function sourceOf(glob: string): string {
  let depth = 0;
  return glob.replace(TOKEN, (token) => {
    if (token === '**/') return '(?:.*/)?';
    if (token.startsWith('*')) return '[^/]*';
    if (token === '?') return '[^/]';
    if (token === '{') return (depth++, '(?:');
    if (token === '}' && depth > 0) return (depth--, ')');
    if (token === ',' && depth > 0) return '|';
    const [, not, set] = /^\[([!^]?)(.+)\]$/su.exec(token) ?? [];
    if (set) return `(?!/)[${not && '^'}${set.replace(/[\\[\]]/g, '\\$&')}]`;
    return escaped(token.replace(/^\\(?=.)/s, ''));
  });
}

function compile(glob: string): RegExp {
  const refusal = invalid(
    `exclude holds ${JSON.stringify(glob)}.`,
    'Give patterns below the folder, such as *.map, /build or docs/**/*.md. None can be negated.',
  );
  const bare = glob.replace(/\/$/, '');
  const inner = bare.replace(/^\.?\//, '');
  if (glob.startsWith('!') || glob.includes('[[:') || /(^|\/)\.{0,2}(\/|$)/.test(inner))
    throw refusal;
  const start = bare.includes('/') ? '^' : '(?:^|/)';
  try {
    return new RegExp(`${start}${sourceOf(inner)}${bare === glob ? '(?:/|(?<!/)$)' : '/'}`, 'su');
  } catch {
    throw refusal;
  }
}

/** Whether a path, or a directory above it, is left out. */
export type Exclusion = (path: string, isDirectory: boolean) => boolean;

/**
 * Reads patterns as .gitignore does, and `{a,b}` too: one without a slash matches a name at any
 * depth, one with a slash starts at the top, and one that ends in a slash matches only directories.
 */
export function excluding(globs: Iterable<string>): Exclusion {
  const patterns = [...globs].map(compile);
  return (path, isDirectory) =>
    patterns.some((pattern) => pattern.test(isDirectory ? `${path}/` : path));
}
