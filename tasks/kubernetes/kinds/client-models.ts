// Values of the official client's types, as the API spells them. The client is not loaded for this.
import { TrueupError } from '../../../src/index.js';
import { mapParts } from '../apply/checks/map-parts.js';
import { CRD } from '../client/discovery.js';
import { isRecord } from '../client/plain-data.js';

const isModel = (value: object): boolean =>
  typeof value.constructor === 'function' && 'getAttributeTypeMap' in value.constructor;

/** Turns instances of the client's classes into plain objects, and dates into text. */
export function toPlain(root: unknown, name: string): unknown {
  const ancestors = new Set<unknown>();
  const convert = (value: unknown): unknown => {
    if (typeof value !== 'object' || value === null) return value;
    if (value instanceof Date)
      return Number.isNaN(value.getTime()) ? value : value.toISOString().replace('.000Z', 'Z');
    if (ancestors.has(value))
      throw new TrueupError('INVALID_VALUE', `${name} contains itself.`, {
        hint: 'Give plain data, with other tasks as references.',
      });
    ancestors.add(value);
    const plain = mapParts(!isRecord(value) && isModel(value) ? { ...value } : value, convert);
    ancestors.delete(value);
    return plain;
  };
  return convert(root);
}

/** In these kinds no map of the user's can have such a key. */
const RESERVED_WORDS = new Map([
  ['NetworkPolicy.networking.k8s.io', ['_from']],
  ['LimitRange', ['_default']],
  ['ResourceSlice.resource.k8s.io', ['_default', '_int']],
]);

/** Gives the fields of a `spec` that the client renames, such as `_from`, their names in the API. */
export function withApiNames(kind: string, spec: unknown): unknown {
  if (kind === CRD) return inDefinition(spec);
  const words = RESERVED_WORDS.get(kind);
  const rename = (value: unknown): unknown =>
    mapParts(
      mapKeys(value, (key) => (words!.includes(key) ? key.slice(1) : key)),
      rename,
    );
  return words ? rename(spec) : spec;
}

const inDefinition = (value: unknown): unknown =>
  mapParts(value, (part, key) => (key === 'openAPIV3Schema' ? inSchema(part) : inDefinition(part)));

const NAMED_SCHEMAS = ['properties', 'patternProperties', 'definitions', 'dependencies'];
const SCHEMAS = [
  'items',
  'additionalItems',
  'additionalProperties',
  'not',
  'allOf',
  'anyOf',
  'oneOf',
];

function inSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) return mapParts(schema, inSchema);
  return mapParts(mapKeys(schema, keyword), (part, key) => {
    if (NAMED_SCHEMAS.includes(String(key))) return mapParts(part, inSchema);
    return SCHEMAS.includes(String(key)) ? inSchema(part) : part;
  });
}

function keyword(key: string): string {
  if (key === '_default' || key === '_enum') return key.slice(1);
  if (key === 'ref' || key === 'schema') return `$${key}`;
  return key.startsWith('x_kubernetes_') ? key.replaceAll('_', '-') : key;
}

function mapKeys(value: unknown, map: (key: string) => string): unknown {
  if (!isRecord(value) || Object.keys(value).every((key) => map(key) === key)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [map(key), part]));
}
