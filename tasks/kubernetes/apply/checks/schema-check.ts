import { isKnown, joinPath } from '../../../../src/index.js';
import { isRecord, listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { resolve, type KindSchema } from './schema.js';

export interface SchemaCheckOptions {
  /** The kind is compiled into the server, whose schema says less about what it accepts. */
  readonly builtIn: boolean;
  /** The object may get its other fields from someone else, so none is required. */
  readonly partial: boolean;
}

const TYPES = new Map<unknown, readonly [noun: string, fits: (value: unknown) => boolean]>([
  ['string', ['text', (value) => typeof value === 'string']],
  ['boolean', ['true or false', (value) => typeof value === 'boolean']],
  ['integer', ['a whole number', (value) => Number.isInteger(value)]],
  ['number', ['a number', (value) => typeof value === 'number']],
  ['array', ['a list', Array.isArray]],
  ['object', ['a map', isRecord]],
]);

/** Fields that built-in schemas call required, although the server does without them. */
const DISPENSABLE = new Set(
  `apiGroup audience drivers endpoints generation limits lun podSelector preference revision rules
   seconds served serviceName sources spec status storage strategy value`.split(/\s+/),
);
const QUANTITY = /^[+-]?[\d.]+([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;
const isQuantity = (node: unknown): boolean =>
  /\.Quantity$/.test(textAt(node, '$ref') ?? textAt(node, 'allOf', 0, '$ref') ?? '');

const TYPE_META = ['apiVersion', 'kind', 'metadata'];

/**
 * What a schema has against an object, a sentence for each fault. No sentence quotes a value, which
 * may be a secret. What is known only after apply passes.
 */
export async function findFaults(
  schema: KindSchema,
  object: Json,
  options: SchemaCheckOptions,
): Promise<string[]> {
  const { closest, distance } = await import('fastest-levenshtein');
  const check = new SchemaCheck(schema, options, (word, choices) => {
    const best = choices.length > 0 ? closest(word, choices) : undefined;
    return best && distance(word, best) <= Math.max(2, word.length / 3) ? best : undefined;
  });
  check.value(object, schema.root, '');
  return check.faults;
}

class SchemaCheck {
  readonly faults: string[] = [];

  constructor(
    private readonly schema: KindSchema,
    private readonly options: SchemaCheckOptions,
    private readonly nearest: (word: string, choices: string[]) => string | undefined,
  ) {}

  value(value: unknown, declared: unknown, path: string): void {
    if (!isData(value)) return;
    const node = resolve(this.schema, declared);
    const types = typesOf(node).flatMap((type) => (TYPES.has(type) ? [TYPES.get(type)!] : []));
    if (types.length > 0 && !types.some(([, fits]) => fits(value))) {
      const nouns = types.map(([noun]) => noun).join(' or ');
      const cure = nouns === 'text' && typeof value !== 'object' ? ' Put it in quotes.' : '';
      this.faults.push(`${path} must be ${nouns}, but is ${describe(value)}.${cure}`);
    } else if (isQuantity(declared) && !QUANTITY.test(String(value).trim()))
      this.faults.push(`${path} must be a quantity, such as 500m, 2, 1G or 1Gi.`);
    else if (Array.isArray(value)) this.#list(value, node, declared, path);
    else if (isRecord(value)) this.#record(value, node, path);
    else if (!this.options.builtIn) this.#scalar(value, node, path);
  }

  #scalar(value: unknown, node: Json, path: string): void {
    const choices = listAt(node, 'enum');
    if (choices.length > 0 && isKnown(choices) && !choices.includes(value))
      this.faults.push(`${path} must be one of ${choices.map(String).join(', ')}.`);
    if (typeof value !== 'number') return;
    if (typeof node.minimum === 'number' && value < node.minimum)
      this.faults.push(`${path} must be at least ${node.minimum}.`);
    if (typeof node.maximum === 'number' && value > node.maximum)
      this.faults.push(`${path} must be at most ${node.maximum}.`);
  }

  #list(items: unknown[], node: Json, declared: unknown, path: string): void {
    const keys = listAt(declared, 'x-kubernetes-list-map-keys').map(String);
    const properties = valueAt(resolve(this.schema, node.items), 'properties');
    const seen = new Map<string, number>();
    items.forEach((item, index) => {
      this.value(item, node.items, `${path}[${index}]`);
      const key = keys.map((name) => valueAt(item, name) ?? valueAt(properties, name, 'default'));
      if (keys.length === 0 || !isKnown(key) || keys.every((name) => !valueAt(item, name))) return;
      const first = seen.get(JSON.stringify(key));
      if (first === undefined) seen.set(JSON.stringify(key), index);
      else
        this.faults.push(
          `${path}[${first}] and ${path}[${index}] have the same ${keys.join(' and ')}.`,
        );
    });
  }

  #record(record: Json, node: Json, path: string): void {
    const properties = isRecord(node.properties) ? node.properties : {};
    const names = Object.keys(properties);
    const isOpen =
      names.length === 0 ||
      Boolean(node.additionalProperties) ||
      Boolean(node['x-kubernetes-preserve-unknown-fields']);
    const meant: (string | undefined)[] = [];
    for (const [key, value] of Object.entries(record)) {
      const at = joinPath(path, key);
      if (node['x-kubernetes-embedded-resource'] && TYPE_META.includes(key)) continue;
      if (Object.hasOwn(properties, key)) this.value(value, properties[key], at);
      else if (isOpen) this.value(value, node.additionalProperties, at);
      else {
        const nearest = this.nearest(key, names);
        meant.push(nearest);
        this.faults.push(`${at} is not a field.${nearest ? ` Did you mean ${nearest}?` : ''}`);
      }
    }
    for (const name of this.#required(node))
      if (!Object.hasOwn(record, name) && !meant.includes(name))
        this.faults.push(`${joinPath(path, name)} is required.`);
  }

  #required(node: Json): string[] {
    const { builtIn, partial } = this.options;
    const names = partial ? [] : listAt(node, 'required').filter((one) => typeof one === 'string');
    // The defaults in built-in schemas are mostly Go's zero values, which satisfy nothing.
    return names.filter((name) =>
      builtIn ? !DISPENSABLE.has(name) : valueAt(node, 'properties', name, 'default') === undefined,
    );
  }
}

/** False for nil, and for what only stands for a value. */
const isData = (value: unknown): boolean =>
  ['string', 'number', 'boolean'].includes(typeof value) || Array.isArray(value) || isRecord(value);

function typesOf(node: Json): unknown[] {
  if (node['x-kubernetes-int-or-string'] === true) return ['integer', 'string'];
  if (node.type !== undefined) return [node.type];
  return listAt(node, 'oneOf').map((one) => textAt(one, 'type'));
}

function describe(value: unknown): string {
  if (typeof value === 'boolean') return 'a boolean';
  if (typeof value === 'number') return Number.isInteger(value) ? 'a number' : 'a fraction';
  return typeof value === 'string' ? 'text' : Array.isArray(value) ? 'a list' : 'a map';
}
