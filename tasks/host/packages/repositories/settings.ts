/** New values by the name of their setting. Null removes one, and undefined leaves it. */
export type Edits = Readonly<Record<string, string | null | undefined>>;

/**
 * Edits the lines of a deb822 stanza or an INI section. In both, an indented line continues the
 * setting above it. Other settings and comments keep their places.
 */
export function editSettings(
  lines: readonly string[],
  edits: Edits,
  separator: ': ' | '=',
): string[] {
  // Only deb822 ignores case.
  const fold = (name: string): string => (separator === '=' ? name : name.toLowerCase());
  const pending = new Map<string, string[]>();
  for (const [name, value] of Object.entries(edits))
    if (value !== undefined)
      pending.set(fold(name), value === null ? [] : [name + separator + value]);
  let isEdited = false;
  const edited = lines.flatMap((line) => {
    if (/^\s*([#;]|$)/.test(line)) return [line];
    if (/^\s/.test(line)) return isEdited ? [] : [line];
    const name = fold(line.split(separator.trim())[0]?.trim() ?? '');
    const replacement = pending.get(name);
    isEdited = replacement !== undefined;
    if (isEdited) pending.set(name, []);
    return replacement ?? [line];
  });
  return [...edited, ...[...pending.values()].flat()];
}

export const joinLines = (lines: readonly string[]): string =>
  lines.map((line) => `${line}\n`).join('');
