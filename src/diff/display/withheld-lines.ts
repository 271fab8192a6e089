import type { Plain } from './plain.js';

const HIDDEN = '(private line)';

/**
 * A found text with only the lines that the declared one has too, so that a diff of the two gives
 * nothing away. It leaves its own result as it is.
 */
export function withholdLines(actual: string, expected: Plain | undefined): string {
  const declared = new Set(typeof expected === 'string' ? expected.split(/\r?\n/) : []);
  return actual.replace(/[^\n]+?(?=\r?\n|$)/g, (line) =>
    declared.has(line) || line === '\r' ? line : HIDDEN,
  );
}

export const hasWithheldLines = (value: Plain | undefined): boolean =>
  typeof value === 'string' && value.includes(HIDDEN);
