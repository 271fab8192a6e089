import { kindOf } from '../core/brands.js';
import { messageOf } from '../core/errors.js';
import { ownTypeName } from '../core/field-table.js';
import type {
  Constructor,
  ContainerType,
  Field,
  FieldTable,
  KeyedType,
  LeafType,
} from '../core/field-types.js';
import { isAbsent, isUnknown, UNKNOWN } from '../core/markers.js';
import { getKey, isNil, isObject, isPlainObject } from '../core/objects.js';
import { joinPath } from '../core/paths.js';
import { suggest } from '../core/text.js';
import {
  holdsGenerated,
  INSIDE_OUTPUT,
  misplacedGenerated,
  sampleOf,
  whyNotReadBack,
} from './computed/generated.js';
import {
  fits,
  holdsItems,
  isContainer,
  itemKey,
  keyField,
  partPath,
  partsOf,
} from './containers.js';
import { canonicalJson, jsonData } from './json.js';
import { generatorOf, isOutput } from './output.js';
import { isCustomRequirement, isRefusal, refusal } from './refusal.js';
import { isContent } from './resource.js';
import { checkDepth, contains, isKnown } from './scan.js';
import { concrete, encode, isReference, takesJsonText } from './untyped.js';

const SHAPES = {
  list: 'an array',
  set: 'an array or a Set',
  keyed: 'an array',
  map: 'an object or a Map',
  object: 'an object',
};

interface ValidatorOptions {
  /** False: no sentence says what was given, since a line and column can point at it. */
  readonly quoting?: boolean;
  /** Whether this part of a resolved container came from a `secret()`. */
  readonly isSecretPart?: (holder: object, key: string) => boolean;
}

/** Stands in a path for a key that is part of a secret. */
const HIDDEN_KEY = '…';

/**
 * Collects every mistake in declared values, each as a sentence. Outputs are checked once resolved.
 */
export class Validator {
  readonly problems: string[] = [];
  readonly #ancestors: object[] = [];
  readonly #got: typeof got;
  readonly #isSecretPart: ValidatorOptions['isSecretPart'];

  constructor({ quoting = true, isSecretPart }: ValidatorOptions = {}) {
    this.#isSecretPart = isSecretPart;
    this.#got = quoting ? got : () => '';
  }

  /** Refuses keys that the table does not declare. */
  names(table: FieldTable, given: object, path: string): void {
    for (const name of Object.keys(given)) {
      if (table.byName.has(name)) continue;
      const advice = suggest(name, table.byName.keys());
      this.problems.push(`${joinPath(path, name)} is not a field. ${advice}`);
    }
  }

  /** With `secret`, no sentence quotes the value. With `secretKeys`, no path has a key from it. */
  value(field: Field, value: unknown, path: string, secret: boolean, secretKeys = false): void {
    if (isNil(value) || isAbsent(value)) {
      if (field.required) this.problems.push(`${path} is required.`);
      else if (field.identity && isAbsent(value))
        this.problems.push(`${path} names the object, so it cannot be ABSENT.`);
      return;
    }
    if (holdsGenerated(value) && !this.#mayHoldGenerated(field, value, path)) return;
    if (isOutput(value) || isUnknown(value)) return;
    secret ||= field.secret === true;
    secretKeys ||= field.secret === true && !['map', 'object'].includes(field.type.kind);
    if (field.output) {
      this.problems.push(`${path} is an output: it is read from the system and cannot be set.`);
      return;
    }
    const type = concrete(field.type, value);
    if (!isContainer(type)) this.#leaf(field, type, value, path, secret);
    else if (fits(type, value) && !isReference(value))
      this.#container(type, value, path, secret, secretKeys);
    else this.problems.push(`${path} must be ${SHAPES[type.kind]}${this.#got(value, secret)}.`);
  }

  /** For a value that is a generated one or has one in it: checks that it can be found again there. */
  #mayHoldGenerated(field: Field, value: unknown, path: string): boolean {
    const generator = generatorOf(value);
    const why = whyNotReadBack(field) ?? (generator ? undefined : whyNotKeptIn(field, value));
    if (why !== undefined) this.problems.push(misplacedGenerated(path, why));
    else if (generator) this.value(field, sampleOf(generator, field) ?? UNKNOWN, path, true);
    return why === undefined;
  }

  #leaf(field: Field, type: LeafType, value: unknown, path: string, secret: boolean): void {
    try {
      if (typeof value === 'string' && takesJsonText(field.type)) jsonData(value);
      else checkLeaf(type, value, path);
    } catch (error) {
      const reason = messageOf(error).replace(/\.$/, '');
      const custom = type.kind === 'scalar' && type.custom;
      if (kindOf(error) === 'error') this.problems.push(`${reason}.`);
      else if (isRefusal(error) || (custom && isCustomRequirement(error)))
        this.problems.push(`${path} ${reason}${this.#got(value, secret)}.`);
      // Any other message may quote the value.
      else
        this.problems.push(
          `${path} is not valid${secret ? '' : `: ${reason}`}${this.#got(value, secret)}.`,
        );
    }
  }

  #container(
    type: ContainerType,
    value: object,
    path: string,
    secret: boolean,
    secretKeys: boolean,
  ): void {
    checkDepth(this.#ancestors, value, path);
    this.#ancestors.push(value);
    const defaults = type.kind === 'object' ? type.table().defaults() : undefined;
    if (type.kind === 'object' && isPlainObject(value)) this.names(type.table(), value, path);
    for (const part of partsOf(type, value)) {
      const at = partPath(path, type, secretKeys && type.kind === 'map' ? HIDDEN_KEY : part.key);
      const item = part.value === undefined && defaults ? getKey(defaults, part.key) : part.value;
      if (holdsItems(type) && (isAbsent(item) || (isNil(item) && type.kind !== 'list'))) {
        this.problems.push(
          `${at} cannot be ${isNil(item) ? 'nil' : 'ABSENT'}. Leave the item out.`,
        );
      } else {
        const hidden = secretKeys || this.#isSecretPart?.(value, part.key);
        this.value(part.field, item, at, secret, hidden);
      }
    }
    if (type.kind === 'keyed') this.#keys(type, value as unknown[], path, secret);
    this.#ancestors.pop();
  }

  #keys(type: KeyedType, items: readonly unknown[], path: string, secret: boolean): void {
    const label = type.key.join(' and ');
    const defaults = type.of.type.kind === 'object' ? type.of.type.table().defaults() : {};
    secret ||= type.key.some((name) => keyField(type, name).secret);
    const seen = new Map<string, number>();
    items.forEach((given, index) => {
      if (isNil(given) || kindOf(given)) return;
      const item = isObject(given) ? { ...defaults, ...given } : {};
      if (type.key.every((name) => isNil(getKey(item, name)))) {
        this.problems.push(`${path}[${index}] needs its key, ${label}.`);
        return;
      }
      const key = itemKey(type, item);
      if (key === undefined) return;
      const first = seen.get(key);
      if (first === undefined) seen.set(key, index);
      else {
        const shown = secret ? '' : `, ${key}`;
        this.problems.push(
          `${path}[${first}] and ${path}[${index}] have the same ${label}${shown}.`,
        );
      }
    });
  }
}

function whyNotKeptIn(field: Field, value: unknown): string | undefined {
  if (isOutput(value)) return INSIDE_OUTPUT;
  const type = concrete(field.type, value);
  if (!isContainer(type)) return 'it is compared as a whole';
  return holdsItems(type) ? 'the items of a list or set have no fixed place' : undefined;
}

function checkLeaf(type: LeafType, value: unknown, path: string): void {
  if (type.kind === 'resource') {
    if (typeof value === 'string' || value instanceof Uint8Array || isContent(value)) return;
    throw refusal('must be a string, a buffer or a resource');
  }
  if (type.kind === 'ref') {
    const target = type.target?.();
    if (!target || isInstance(value, target)) return;
    throw refusal(`must be a task of the type ${ownTypeName(target) ?? target.name}`);
  }
  // Also refuses a cyclic value, before anything recurses into it.
  if (contains(value, isOutput, path) && (type.kind === 'json' || !isPrimitive(type))) return;
  if (type.kind === 'json') canonicalJson(jsonData(value));
  else if (isKnown(value) || isPrimitive(type)) {
    type.check?.(value);
    const canonical = type.canonical(value);
    if (typeof canonical !== 'string') encode(canonical);
  }
}

const isPrimitive = (type: LeafType): boolean =>
  ['string', 'number', 'integer', 'boolean', 'enum'].includes(type.name);

/**
 * Like `instanceof`, but by type name or class name, because a class may have been loaded twice.
 */
function isInstance(value: unknown, Class: Constructor): boolean {
  const nameOf = (one: Constructor): string => ownTypeName(one) ?? one.name;
  const wanted = nameOf(Class);
  for (let at: unknown = value; isReference(at); at = Object.getPrototypeOf(at)) {
    if (nameOf(at.constructor as Constructor) === wanted) return true;
  }
  return false;
}

/** What was given instead. Long text is not quoted: cut short, a secret could not be masked. */
function got(value: unknown, secret: boolean): string {
  if (secret || typeof value === 'function' || typeof value === 'symbol') return '';
  if (typeof value === 'string') return value.length > 80 ? '' : `; got ${JSON.stringify(value)}`;
  if (Array.isArray(value)) return '; got an array';
  if (isPlainObject(value)) return '; got an object';
  if (isContent(value)) return '; got a resource';
  return `; got ${isObject(value) ? `a ${ownTypeName(value.constructor as Constructor) ?? value.constructor.name}` : String(value)}`;
}
