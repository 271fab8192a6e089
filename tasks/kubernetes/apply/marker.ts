import type { Installation } from '../../../src/index.js';
import { isRecord, mergeAt, omit, textAt, valueAt, type Json } from '../client/plain-data.js';

/** The annotation that names the stack which created or adopted an object. */
export const MARKER = 'trueup/created-by';
/** The annotation that says where that stack's inventory is, if it is in a shared store. */
export const PLACE_MARKER = 'trueup/place';

export function markerIn(annotations: unknown): Installation | undefined {
  const [stack, place] = [textAt(annotations, MARKER), textAt(annotations, PLACE_MARKER)];
  if (stack === undefined) return undefined;
  return place === undefined ? { stack } : { stack, place };
}

export const markerOf = (object: Json): Installation | undefined =>
  markerIn(valueAt(object, 'metadata', 'annotations'));

/** A copy of the object with this marker, in place of any that it declares. */
export function withMarker(object: Json, marker: Installation | undefined): Json {
  const { metadata } = object;
  const declared = valueAt(metadata, 'annotations');
  const unmarked =
    isRecord(metadata) && isRecord(declared)
      ? { ...object, metadata: { ...metadata, annotations: omit(declared, MARKER, PLACE_MARKER) } }
      : object;
  if (!marker) return unmarked;
  const annotations = {
    [MARKER]: marker.stack,
    ...(marker.place && { [PLACE_MARKER]: marker.place }),
  };
  return mergeAt(unmarked, ['metadata', 'annotations'], annotations);
}
