/**
 * Loads a module when a hook first needs it. Every run parses all that the pack imports at once, at
 * about 30 ms a megabyte, so a type's own file imports only what its synchronous hooks need.
 */
export function lazily<T>(load: () => Promise<T>): () => Promise<T> {
  let loaded: Promise<T> | undefined;
  return () => (loaded ??= load());
}
