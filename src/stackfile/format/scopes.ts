// How a file names tasks and scopes from inside a scope. The reader and the writer share it.

interface Tree<S> {
  readonly parent?: S | undefined;
  readonly children: ReadonlyMap<string, S>;
}

/** The scope that `{ $scope: path }` names. The nearest wins, and `/` starts at the stack. */
export function findScope<S extends Tree<S>>(from: S, path: string): S | undefined {
  const isAbsolute = path.startsWith('/');
  const [first = '', ...rest] = path.slice(isAbsolute ? 1 : 0).split('/');
  let start = from;
  while (start.parent && (isAbsolute || !start.children.has(first))) start = start.parent;
  return rest.reduce((scope, name) => scope?.children.get(name), start.children.get(first));
}

/**
 * The keys that a reference may mean, of which the first that is declared wins. In a scope with a
 * connection that is the task on this connection. An `@` at the end asks for the one on none.
 */
export function meaningsOf(key: string, connection: string | undefined): string[] {
  return [
    ...(connection === undefined ? [] : [`${key}@${connection}`]),
    key,
    ...(key.endsWith('@') ? [key.slice(0, -1)] : []),
  ];
}
