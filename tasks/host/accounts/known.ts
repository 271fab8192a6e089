// Reads fields that may be outputs, or hold some: on a declared task, and in a plan.

/** The items of an array or a Set. There are none if the whole of it is nil or not known yet. */
export const itemsOf = (list: unknown): unknown[] =>
  Array.isArray(list) || list instanceof Set ? [...(list as Iterable<unknown>)] : [];

export const knownItems = (list: unknown): string[] =>
  itemsOf(list).filter((item) => typeof item === 'string');

export const isDeclared = (value: unknown): boolean => value !== undefined && value !== null;
