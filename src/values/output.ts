import { INSPECT, KIND, kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { isObject } from '../core/objects.js';
import type { Trace } from '../core/site.js';
import { isContent, type Resource } from './resource.js';
import { announceSecret } from './secret-listener.js';

/** How an output gets its value. */
export type Recipe =
  /** A field of a task, as the run finds it. */
  | { readonly task: object; readonly field: string }
  /** Something worked out from a task's declared values, once they are resolved. */
  | { readonly task: object; readonly derive: (resolved: object) => unknown }
  /** A function of other values, which may hold outputs themselves. */
  | {
      readonly inputs: readonly unknown[];
      readonly compute: (values: readonly unknown[]) => unknown;
      readonly secret: boolean;
      readonly form?: Form;
    };

/** A named output of another stack. */
export interface OtherOutput {
  readonly stack: object;
  readonly output: string;
  /** Where it is taken. It is not enumerable, so that two of one output are equal. */
  readonly trace?: Trace;
}

/** Describes a `compute` as data. Only an output that has a form can be written to a stack file. */
export type Form =
  /** No input: the run reads it from another stack. */
  | OtherOutput
  /** Its input, which was read from this environment variable. */
  | { readonly env: string }
  /** Its inputs as text, between these strings. */
  | { readonly strings: readonly string[] }
  /** The item at this index of its input, which is a list. */
  | { readonly item: number }
  /** The entry under this key of its input, which is a map. */
  | { readonly entry: string }
  /** Its input, which is text, as a resource. */
  | { readonly content: true }
  /** Its input, which is a resource, as text. */
  | { readonly text: true }
  | Generator;

/** The form of a value that is made once. It has no input. */
export type Generator =
  { readonly randomPassword: { readonly length: number } } | { readonly generate: () => unknown };

export const RECIPE: unique symbol = Symbol.for('trueup.recipe');

/** A value that a run works out. It may stand wherever a value of its type may. */
export class Output<T> {
  readonly #label: string;
  readonly #recipe: Recipe;

  /** @internal */
  constructor(label: string, recipe: Recipe) {
    this.#label = label;
    this.#recipe = recipe;
  }

  get [KIND](): 'output' {
    return 'output';
  }

  /** @internal */
  [RECIPE](): Recipe {
    return this.#recipe;
  }

  /** Transforms the value once it is known. `transform` must be pure: it may run more than once. */
  map<U>(transform: (value: T) => U | Output<U>): Output<U> {
    return new Output(this.#label, {
      inputs: [this],
      compute: ([value]) => transform(value as T),
      secret: false,
    });
  }

  [Symbol.toPrimitive](): never {
    throw new TrueupError('OUTPUT_COERCED', `${this.#label} was used as plain text or JSON.`, {
      hint: 'Only a run can read it. Pass it on whole, or build on output() with interpolate`…` or .map().',
    });
  }

  toString(): never {
    return this[Symbol.toPrimitive]();
  }

  toJSON(): never {
    return this[Symbol.toPrimitive]();
  }

  [INSPECT](): string {
    return `<${this.#label}>`;
  }
}

export const isOutput = (value: unknown): value is Output<unknown> => kindOf(value) === 'output';

/**
 * Whether `value` is the stand-in that a declared task holds in an unset `id` or `output` field.
 */
export function isOwnOutput(value: unknown, task: object, field: string): boolean {
  if (!isOutput(value)) return false;
  const recipe = value[RECIPE]();
  return 'field' in recipe && recipe.task === task && recipe.field === field;
}

/** Undefined unless `value` is itself a generated value. Each call of a maker has its own. */
export function generatorOf(value: unknown): Generator | undefined {
  const recipe = isOutput(value) ? value[RECIPE]() : undefined;
  const form = recipe && 'form' in recipe ? recipe.form : undefined;
  return form && ('randomPassword' in form || 'generate' in form) ? form : undefined;
}

const first = ([value]: readonly unknown[]): unknown => value;

/** Marks a value, and all that is made from it, as never to be shown or stored. */
export function secret<T>(value: T | Output<T>): Output<NonNullable<T>> {
  if (value === undefined || value === null) {
    throw new TrueupError('INVALID_VALUE', `secret() was given ${String(value)}.`, {
      hint: 'If it comes from an environment variable, check that the variable is set.',
    });
  }
  if (generatorOf(value)) return value as Output<NonNullable<T>>;
  announceSecret(value);
  return new Output('secret', { inputs: [value], compute: first, secret: true });
}

/** A secret that remembers the environment variable that it came from. */
export function environmentSecret(env: string, value: unknown): Output<unknown> {
  announceSecret(value);
  return new Output('secret', { inputs: [value], compute: first, secret: true, form: { env } });
}

type Printable = string | number | boolean | bigint | Resource;

/** A template tag for text that holds outputs, secrets or the text of resources. */
export function interpolate(
  strings: TemplateStringsArray,
  ...values: readonly (Printable | Output<Printable> | undefined)[]
): Output<string> {
  return joined(strings, values);
}

/** `values` as text between `strings`, of which there is one more. */
export function joined(strings: readonly string[], values: readonly unknown[]): Output<string> {
  const compute = (parts: readonly unknown[]): string =>
    parts.reduce<string>(
      (text, part, i) => text + toText(part, i) + strings[i + 1],
      strings[0] ?? '',
    );
  return new Output('interpolated text', {
    inputs: values,
    compute,
    secret: false,
    form: { strings },
  });
}

function toText(part: unknown, index: number): string {
  if (['string', 'number', 'boolean', 'bigint'].includes(typeof part)) return String(part);
  if (isContent(part)) return part.toString();
  const what = isObject(part) ? 'an object' : typeof part === 'function' ? 'a function' : 'nil';
  throw new TrueupError('INVALID_VALUE', `Value ${index + 1} of an interpolate\`…\` is ${what}.`, {
    hint: "Give text, a number or a boolean. For a task's field, use output(task, 'field').",
  });
}
