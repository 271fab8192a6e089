import { printable } from '../../core/text.js';

export const MARKS = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  replace: ['±', 'magenta'],
  delete: ['-', 'red'],
  refresh: ['↻', 'cyan'],
} as const;

/** A key's type, and the rest of it. */
export function splitKey(key: string): [type: string, name: string] {
  const slash = key.indexOf('/');
  return [printable(key.slice(0, slash)), printable(key.slice(slash + 1))];
}

export const widest = (texts: readonly string[], most: number): number =>
  texts.reduce((width, text) => (text.length <= most ? Math.max(width, text.length) : width), 0);

const WRAP_COLUMN = 100;

/** Names with commas between them, on as many lines as they take. */
export function wrapNames(names: readonly string[]): string[] {
  const lines: string[] = [];
  names.forEach((name, index) => {
    const word = index < names.length - 1 ? `${name},` : name;
    const last = lines.at(-1);
    if (last === undefined || last.length + word.length >= WRAP_COLUMN) lines.push(word);
    else lines[lines.length - 1] = `${last} ${word}`;
  });
  return lines;
}
