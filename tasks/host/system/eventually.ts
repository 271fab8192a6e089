/** A value that has to be waited for only if it is not cached. For code that runs for every file. */
export type Eventually<T> = T | Promise<T>;

export const whenReady = <T, U>(
  value: Eventually<T>,
  use: (value: T) => Eventually<U>,
): Eventually<U> => (value instanceof Promise ? value.then(use) : use(value));
