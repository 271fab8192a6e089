import { lazyPackage } from './lazy.js';

const levenshtein = lazyPackage<typeof import('fastest-levenshtein')>('fastest-levenshtein');

/** Control characters, and the invisible ones that hide or reorder what a terminal shows. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Makes text safe for one line of a terminal. Characters in `keep` stay as they are. */
export function printable(text: string, keep = ''): string {
  return text.replace(UNPRINTABLE, (char) => {
    if (keep.includes(char)) return char;
    return SHORT_ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

export function shorten(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit - 1)}…` : text;
}

/** The first few of `items`, and how many more there are. */
export function listSome(items: readonly string[], limit = 5): string {
  const more = items.length > limit ? ` and ${items.length - limit} more` : '';
  return items.slice(0, limit).join(', ') + more;
}

export const plural = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : 's'}`;

/** The choice that `word` is probably a misspelling of, if any. */
export function nearest(word: string, choices: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const choice of choices) {
    const distance = levenshtein().distance(word.toLowerCase(), choice.toLowerCase());
    if (distance < least) [best, least] = [choice, distance];
  }
  return best;
}

/** "Did you mean …?" for a near miss, else the choices. */
export function suggest(word: string, choices: Iterable<string>): string {
  const all = [...choices];
  const best = nearest(word, all);
  if (best !== undefined) return `Did you mean ${best}?`;
  return all.length > 0 ? `Choose from ${listSome(all, 12)}.` : 'There are none to choose from.';
}
