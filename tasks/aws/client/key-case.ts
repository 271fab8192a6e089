/** Renames keys from the API's `VolumeSize` to `volumeSize`, at any depth. */
export const camelCase = <T>(value: unknown): T =>
  rekey(value, (letter) => letter.toLowerCase()) as T;

export const pascalCase = <T>(value: unknown): T =>
  rekey(value, (letter) => letter.toUpperCase()) as T;

function rekey(value: unknown, initial: (letter: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => rekey(item, initial));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key.replace(/^./, initial), rekey(item, initial)]),
  );
}
