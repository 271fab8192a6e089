// The server decodes a built-in object into Go types. There a field that is null is left out, but a
// null in a map or a list becomes the zero value: `matchLabels: { trusted: }` asks for an empty label.
import { joinPath, TrueupError } from '../../../src/index.js';
import { mapParts } from '../apply/checks/map-parts.js';
import { withoutRepeats } from '../apply/checks/repeats.js';
import { isBuiltInGroup } from '../apply/checks/schema.js';
import { groupOf, type Kind } from '../client/discovery.js';
import type { Json } from '../client/plain-data.js';

const zeros = (zero: string, names: string): [string, string][] =>
  names.split(' ').map((name) => [name, zero]);

/** By the name of a map, or by `Kind.name` where other kinds use that name for something else. */
const IN_MAPS = new Map([
  ...zeros('', 'labels annotations matchLabels nodeSelector volumeAttributes options'),
  ...zeros('', 'ConfigMap.data ConfigMap.binaryData Secret.data Secret.stringData'),
  ...zeros('', 'Service.selector ReplicationController.selector EndpointSlice.deprecatedTopology'),
  ...zeros('', 'StorageClass.parameters VolumeAttributesClass.parameters'),
  ...zeros('0', 'limits requests overhead ResourceQuota.hard PersistentVolume.capacity'),
  ...zeros('0', 'LimitRange.default LimitRange.defaultRequest LimitRange.max LimitRange.min'),
  ...zeros('0', 'LimitRange.maxLimitRequestRatio'),
]);

/** Lists of text in which an empty item is of use. Others are told by their other items. */
const LISTS_OF_TEXT = ['args', 'command', 'values', 'apiGroups', 'resourceNames'];

/** These hold free-form data, or use the names above for something else. */
const FREE_FORM = ['CustomResourceDefinition', 'ControllerRevision', 'RuntimeClass'];

/** Whether `withZeroValues` knows a kind. For any other, it takes the schema to tell what a null is. */
export const hasZeroValues = ({ apiVersion, kind }: Kind): boolean =>
  isBuiltInGroup(apiVersion) &&
  groupOf(apiVersion) !== 'resource.k8s.io' &&
  !FREE_FORM.includes(kind);

/** The fields of an object, with what the server stores for each null in a map or a list. */
export function withZeroValues(kind: string, fields: Json): Json {
  const walk = (value: unknown, name: string, path: string): unknown =>
    mapParts(value, (part, key) => {
      if (typeof part !== 'object') return part;
      const at = joinPath(path, String(key), typeof key === 'number');
      if (part !== null) return walk(part, String(key), at);
      if (!Array.isArray(value)) return IN_MAPS.get(name) ?? IN_MAPS.get(`${kind}.${name}`) ?? null;
      const types = new Set(value.filter((item) => item !== null).map((item) => typeof item));
      // No built-in list mixes these, so the check of its types refuses it.
      if (types.has('number') && types.has('string')) return null;
      if (types.has('string') || LISTS_OF_TEXT.includes(name)) return '';
      throw new TrueupError('INVALID_VALUE', `${at} has no value.`, {
        hint: 'Remove the item. If an empty one is meant, which may match everything, write {}.',
      });
    });
  return walk(fields, '', '') as Json;
}

/** An object that is sent without a task of its own, with the zero values and joins of a task. */
export function asStored(object: Json): Json {
  const kind = object as unknown as Kind;
  if (!hasZeroValues(kind)) return object;
  return withoutRepeats(withZeroValues(kind.kind, object), '', () => {}) as Json;
}
