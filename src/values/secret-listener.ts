const LISTENER = Symbol.for('trueup.secretListener');

type Listener = (value: unknown) => void;

/** On `globalThis`, since a stack file may have loaded another copy of the library than the CLI. */
const shared = globalThis as { [LISTENER]?: Listener };

/** Has `listener` told of each value that is marked as a secret, also while a stack is loading. */
export function listenForSecrets(listener: Listener): void {
  shared[LISTENER] = listener;
}

export const announceSecret = (value: unknown): void => shared[LISTENER]?.(value);
