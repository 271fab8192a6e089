import { kindOf } from '../../core/brands.js';
import { messageOf, TrueupError } from '../../core/errors.js';
import { isUnknown, UNKNOWN } from '../../core/markers.js';
import { isObject, isPlainObject } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import { Redactor } from '../../engine/run/redactor.js';
import { generatorOf, isOutput, RECIPE, type Output } from '../../values/output.js';
import { isContent } from '../../values/resource.js';
import { checkDepth, isKnown, visitTasks } from '../../values/scan.js';

type Scalar = string | number;

/** Under `trueup validate`, which reads no secret. */
const UNREAD_SECRET = 'unread0secret0unread0secret0abcd';

/**
 * @internal Data that a source of tasks needs while the stack loads, such as the values of a chart.
 * It may hold secrets and resources, but no output of a task.
 */
export class EarlyValues {
  /** Every text and number that is secret. */
  readonly secrets: Scalar[] = [];
  /** False if stand-ins take the place of secrets that were not read. */
  isComplete = true;
  readonly #redactor = new Redactor();
  readonly #given: unknown;
  readonly #name: string;
  /** As JSON data, with the secrets in the clear. */
  readonly data: unknown;

  /** `name` is what errors call the data. */
  constructor(given: unknown, name: string) {
    [this.#given, this.#name] = [given, name];
    this.data = this.withSecretsAs((value) => (this.secrets.push(value), value));
    this.#redactor.learn(this.secrets);
  }

  /** As `data`, with each secret text and number replaced. */
  withSecretsAs(replace: (value: Scalar) => Scalar): unknown {
    const ancestors: object[] = [];
    const copy = (value: unknown, path: string, isSecret: boolean): unknown => {
      if (isOutput(value)) {
        visitTasks(value, path, () => refuseTask(path));
        return copy(evaluate(value, path), path, isSecret || holdsSecret(value));
      }
      if (isUnknown(value)) this.isComplete = false;
      if (isUnknown(value)) return replace(UNREAD_SECRET);
      if (isContent(value)) return copy(value.toString(), path, isSecret || value.secret);
      if (typeof value === 'string' || Number.isFinite(value))
        return isSecret ? replace(value as Scalar) : value;
      if (value === null || value === undefined || typeof value === 'boolean') return value;
      if (kindOf(value) === 'task') refuseTask(path);
      if (!Array.isArray(value) && !isPlainObject(value)) {
        throw new TrueupError('INVALID_VALUE', `${path} is not JSON data.`, {
          hint: 'Give text, a number, a boolean, null, a list or a plain object.',
        });
      }
      checkDepth(ancestors, value, path);
      ancestors.push(value);
      const parts = Object.entries(value).map(([key, part]): [string, unknown] => [
        key,
        copy(part, isSecret ? path : joinPath(path, key, Array.isArray(value)), isSecret),
      ]);
      ancestors.pop();
      return Array.isArray(value) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
    };
    return copy(this.#given, this.#name, false);
  }

  /** The text with every secret masked, in any encoding that a run would recognise. */
  mask(text: string): string {
    return this.#redactor.text(text);
  }
}

function refuseTask(path: string): never {
  throw new TrueupError(
    'INVALID_VALUE',
    `${path} comes from a task, and is needed before any task has run.`,
    { hint: 'Give the value itself, or a variable. Or apply that task first, in another stack.' },
  );
}

function holdsSecret(value: unknown): boolean {
  if (isContent(value)) return value.secret;
  if (!isOutput(value)) return isObject(value) && Object.values(value).some(holdsSecret);
  const recipe = value[RECIPE]();
  return 'inputs' in recipe && (recipe.secret || recipe.inputs.some(holdsSecret));
}

/** An output that depends on no task. What it returns may hold further outputs. */
function evaluate(output: Output<unknown>, path: string): unknown {
  const recipe = output[RECIPE]();
  if (!('inputs' in recipe)) return refuseTask(path);
  if (generatorOf(output)) {
    throw new TrueupError(
      'INVALID_VALUE',
      `${path} is a generated value, and is needed before any task has run.`,
      { hint: 'Keep it in a task, such as a Secret, and give the name of that here.' },
    );
  }
  const plain = (value: unknown): unknown => {
    if (isOutput(value)) return plain(evaluate(value, path));
    if (Array.isArray(value)) return value.map(plain);
    if (!isPlainObject(value) || kindOf(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, plain(part)]));
  };
  const inputs = recipe.inputs.map(plain);
  if (!recipe.secret && !isKnown(inputs)) return UNKNOWN;
  try {
    return recipe.compute(inputs);
  } catch (error) {
    if (error instanceof TrueupError) throw error;
    // Parsers quote pieces of their input, and a piece of a secret cannot be recognised later.
    const reason = holdsSecret(output)
      ? 'the message is withheld, because it was given a secret'
      : messageOf(error);
    throw new TrueupError('INVALID_VALUE', `The function that computes ${path} failed: ${reason}.`);
  }
}
