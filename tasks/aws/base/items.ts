/**
 * The items of a list or set field, which is an array or a `Set`. There are none if the field is
 * unset, or if the whole of it is not known yet. Single items may still be unknown.
 */
export const itemsOf = <T>(value: Iterable<T> | undefined): T[] =>
  Array.isArray(value) || value instanceof Set ? [...(value as Iterable<T>)] : [];
