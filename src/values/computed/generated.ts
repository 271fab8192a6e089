// Values that are made once, and then live in the field that holds them.
import { randomInt } from 'node:crypto';
import { kindOf } from '../../core/brands.js';
import { TrueupError } from '../../core/errors.js';
import type { Field } from '../../core/field-types.js';
import { UNKNOWN } from '../../core/markers.js';
import { isObject } from '../../core/objects.js';
import { checkOptionNames } from '../../core/options.js';
import { generatorOf, isOutput, Output, RECIPE, type Generator } from '../output.js';
import { isAtom, isReference } from '../untyped.js';

/** The options of `randomPassword`. */
export interface PasswordOptions {
  /** How many characters, from 8 to 1024. The default is 32, which is 190 bits. */
  readonly length?: number;
}

const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

const IN_USE = Symbol.for('trueup.generatedInUse');

/** On `globalThis`, since a stack file may have loaded another copy of the library than the CLI. */
const shared = globalThis as { [IN_USE]?: true };

/** False if this process has declared no generated value, so that no stack need be searched. */
export const mayHaveGenerated = (): boolean => shared[IN_USE] === true;

const unknown = (): unknown => UNKNOWN;

function declare<T>(label: string, form: Generator): Output<T> {
  shared[IN_USE] = true;
  return new Output(label, { inputs: [], compute: unknown, secret: true, form });
}

/**
 * A password of random letters and digits, for a field or map entry that can be read back. What is
 * there is kept. If nothing is, an apply makes one. Other tasks take it with `output(task, 'field')`.
 */
export function randomPassword(options: PasswordOptions = {}): Output<string> {
  checkOptionNames('randomPassword', options, ['length']);
  const { length = 32 } = options;
  if (!Number.isInteger(length) || length < 8 || length > 1024) {
    throw new TrueupError(
      'INVALID_VALUE',
      'The length of randomPassword() must be a whole number from 8 to 1024.',
      { hint: 'For any other shape, use generated(fn).' },
    );
  }
  return declare('random password', { randomPassword: { length } });
}

/** As `randomPassword`, with the secret that `make` returns. Only an apply calls it. */
export function generated<T>(make: () => T | Promise<T>): Output<T> {
  if (typeof make !== 'function') {
    throw new TrueupError('INVALID_VALUE', 'generated() takes a function that makes the value.', {
      hint: 'Write generated(() => …), so that it runs only when there is no value yet.',
    });
  }
  return declare('generated value', { generate: make });
}

/** A password as the field's type writes it. */
const spelt = ({ type }: Field, text: string): unknown =>
  type.kind === 'scalar' && type.fromText ? type.fromText(text) : text;

/** Makes a new value for this field. */
export function generate(generator: Generator, field: Field): unknown {
  if ('generate' in generator) return generator.generate();
  const pick = (): string => ALPHABET.charAt(randomInt(ALPHABET.length));
  return spelt(field, Array.from({ length: generator.randomPassword.length }, pick).join(''));
}

/** A value of the shape that `generate` gives, if that is known. */
export const sampleOf = (generator: Generator, field: Field): unknown =>
  'generate' in generator ? undefined : spelt(field, 'x'.repeat(generator.randomPassword.length));

/** False only if `generate` cannot have made this text. */
export function mayHaveMade(generator: Generator, field: Field, text: string): boolean {
  if ('generate' in generator || (field.type.kind === 'scalar' && field.type.fromText)) return true;
  const { length } = generator.randomPassword;
  return text.length === length && [...text].every((one) => ALPHABET.includes(one));
}

/** Whether `value` is a generated value, has one in it, or is computed from one. */
export function holdsGenerated(value: unknown, seen?: Set<object>): boolean {
  if (!isObject(value) || !mayHaveGenerated() || seen?.has(value)) return false;
  if (generatorOf(value)) return true;
  let parts: Iterable<unknown> = [];
  if (isOutput(value)) {
    const recipe = value[RECIPE]();
    if ('inputs' in recipe) parts = recipe.inputs;
  } else if (value instanceof Map || value instanceof Set) parts = value.values();
  else if (!kindOf(value) && !isReference(value) && !isAtom(value)) parts = Object.values(value);
  (seen ??= new Set()).add(value);
  for (const part of parts) if (holdsGenerated(part, seen)) return true;
  return false;
}

/** Why a generated value cannot be at or below this field, as a clause. Undefined if it can. */
export function whyNotReadBack(field: Field): string | undefined {
  if (field.identity || field.id) return 'it names the object';
  if (field.output) return 'an output cannot be set';
  if (field.writeOnly) return 'a writeOnly field cannot be read back';
  if (field.setting) return 'a setting cannot be read back';
  return field.createOnly ? 'a createOnly field is not read back' : undefined;
}

export const GENERATED_CURE =
  "Give it a field or map entry of its own that can be read back, such as a file's contents, and take it from there with output(task, 'field').";

export const misplacedGenerated = (path: string, why: string): string =>
  `${path} cannot hold a generated value: ${why}. ${GENERATED_CURE}`;

export const INSIDE_OUTPUT = 'it could not be read back out of what is computed from it';
