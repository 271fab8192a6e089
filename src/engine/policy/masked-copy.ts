import { kindOf } from '../../core/brands.js';
import type { Field } from '../../core/field-types.js';
import { isAbsent, isUnknown, MASKED } from '../../core/markers.js';
import { isNil, isObject } from '../../core/objects.js';
import { parsePath } from '../../core/paths.js';
import { isTask, type Task } from '../../model/task.js';
import { assemble, fits, isContainer, partsOf } from '../../values/containers.js';
import { ANY_TYPE } from '../../values/field.js';
import type { Resolved } from '../../values/resolve.js';
import { Content, isContent, Measure } from '../../values/resource.js';
import { concrete, isAtom, isReference } from '../../values/untyped.js';
import { MASK } from '../run/redaction/known-secrets.js';
import type { Redactor } from '../run/redactor.js';
import { UnfetchedContent } from './unknown.js';

/** What takes the place of the parts that cannot be copied. */
export interface Substitutes {
  readonly redactor: Redactor;
  readonly unknown: () => unknown;
  readonly refer: (task: Task) => unknown;
  /** Reads content that is not in memory. */
  readonly read: (content: Content) => Promise<Uint8Array>;
}

const maskText = (redactor: Redactor, text: string): string =>
  redactor.occursIn(text) ? redactor.text(text) : text;

/** Always a copy, since the run writes the original. */
function maskBytes(redactor: Redactor, bytes: Uint8Array): Buffer {
  const copy = Buffer.from(bytes);
  const text = copy.toString();
  return redactor.occursIn(text) ? Buffer.from(redactor.text(text)) : copy;
}

/** A resource that gives masked copies of another's bytes, and does not say where they come from. */
class MaskedContent extends Content {
  readonly #inner: Content | undefined;
  readonly #substitutes: Substitutes;

  /** Without `inner`, it is the mask alone. */
  constructor(inner: Content | undefined, substitutes: Substitutes) {
    super();
    this.#inner = inner;
    this.#substitutes = substitutes;
    Object.freeze(this);
  }

  override bytesNow(): Buffer | undefined {
    const bytes = this.#inner ? this.#inner.bytesNow() : Buffer.from(MASK);
    return bytes && maskBytes(this.#substitutes.redactor, bytes);
  }

  measure(): Measure | undefined {
    const bytes = this.bytesNow();
    return bytes && Measure.of(bytes);
  }

  /** It comes in one piece, since a secret may lie across two. */
  async *stream(): AsyncIterable<Uint8Array> {
    const { redactor, read } = this.#substitutes;
    const bytes = this.bytesNow();
    if (bytes) yield bytes;
    else if (this.#inner) yield maskBytes(redactor, await read(this.#inner));
  }
}

/** What a function produces is not, until the run has called it. Only then is its secrecy known. */
const isReadable = (content: Content): boolean =>
  !(content instanceof UnfetchedContent) && (!!content.origin || !!content.measure());

/** Whether a value of a masked copy stands for a secret, in whole or in part. */
export function isMask(value: unknown): boolean {
  if (typeof value === 'string') return value.includes(MASK);
  if (isContent(value)) return value.bytesNow()?.includes(MASK) === true;
  return kindOf(value) === 'secret';
}

/**
 * A frozen copy of one field of resolved values. Nil and `ABSENT` parts are left out, as for a hook.
 * A secret text or resource becomes one that reads `(secret)`, so that the copy keeps its type.
 */
export function maskedCopy(
  { values, secretParts, secretPaths }: Resolved,
  name: string,
  top: Field,
  substitutes: Substitutes,
): unknown {
  const { redactor, unknown, refer } = substitutes;
  let hasMask = false;
  const mask = ({ type }: Field, value: unknown): unknown => {
    hasMask = true;
    if (type.kind === 'resource' || isContent(value))
      return new MaskedContent(undefined, substitutes);
    return typeof value === 'string' || type.name === 'string' ? MASK : MASKED;
  };
  const isMarked = (holder: object, key: string): boolean =>
    secretParts?.get(holder)?.includes(key) === true;

  const copy = (field: Field, value: unknown, marked: boolean): unknown => {
    if (isNil(value) || isAbsent(value)) return undefined;
    // Plans show the keys of a secret map too.
    const showsKeys = field.type.kind === 'map' && !isUnknown(value);
    if (marked || (field.secret && !showsKeys)) return mask(field, value);
    if (typeof value === 'string') return maskText(redactor, value);
    if (!isObject(value)) return value;
    if (isUnknown(value)) return unknown();
    if (isTask(value)) return refer(value);
    if (isContent(value)) {
      if (value.secret) return mask(field, value);
      return isReadable(value) ? new MaskedContent(value, substitutes) : unknown();
    }
    if (isReference(value)) return copy({ type: ANY_TYPE }, value.compareWithId(), false);
    if (isAtom(value)) return copyAtom(redactor, value);
    let type = concrete(field.type, value);
    if (!isContainer(type) || !fits(type, value)) type = concrete(ANY_TYPE, value);
    if (!isContainer(type) || !fits(type, value))
      return kindOf(value) ? unknown() : Object.freeze({});
    const parts = partsOf(type, value).map((part) => ({
      ...part,
      key: type.kind === 'map' ? maskText(redactor, part.key) : part.key,
      value: copy(part.field, part.value, field.secret === true || isMarked(value, part.key)),
    }));
    return Object.freeze(assemble(type, value, parts));
  };

  const result = copy(top, values[name], isMarked(values, name));
  // A secret whose exact position is not known takes the whole field with it.
  const isMissed = !hasMask && secretPaths.some((path) => parsePath(path)[0] === name);
  return isMissed && result !== undefined ? mask(top, values[name]) : result;
}

function copyAtom(redactor: Redactor, value: object): unknown {
  if (value instanceof Uint8Array) return maskBytes(redactor, value);
  if (!(value instanceof URL)) return structuredClone(value);
  return redactor.occursIn(value.href) ? MASKED : new URL(value);
}

/** A frozen copy of JSON data. */
export function frozenCopy<T>(value: T): T {
  if (!isObject(value)) return value;
  const copy = Array.isArray(value)
    ? value.map(frozenCopy)
    : Object.fromEntries(Object.entries(value).map(([key, part]) => [key, frozenCopy(part)]));
  return Object.freeze(copy) as T;
}
