import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { hide } from '../core/objects.js';
import { captureTrace, siteOf, type Trace } from '../core/site.js';
import { isOutput, Output, RECIPE, type OtherOutput, type Recipe } from '../values/output.js';
import { contains } from '../values/scan.js';
import type { Stack } from './stack.js';

const CALLED = Symbol.for('trueup.outputOfCalled');

/** On `globalThis`, since a stack file may have loaded another copy of the library than the CLI. */
const shared = globalThis as { [CALLED]?: true };

/** False if no stack can hold an `outputOf`, so that none has to be searched for one. */
export const mayTakeOtherOutputs = (): boolean => shared[CALLED] === true;

/**
 * A named output of another stack. Each run reads it from the live world, through that stack's own
 * connections and inventory, and writes nothing there. What is secret there is secret here.
 */
export function outputOf<T = string>(stack: Stack, name: string): Output<T> {
  return declareOutputOf(stack, name, captureTrace(outputOf));
}

/** As `outputOf`, for a caller that has the place of the declaration. */
export function declareOutputOf<T>(stack: Stack, name: string, trace: Trace): Output<T> {
  if (kindOf(stack) !== 'stack' || typeof name !== 'string') {
    const given: unknown = stack;
    const hint =
      given instanceof Promise
        ? 'It was given a promise: await it first.'
        : typeof given === 'function'
          ? 'It was given a function: call it with the variables of that stack.'
          : "Write outputOf(network, 'vpc').";
    throw new TrueupError('INVALID_VALUE', 'outputOf takes a stack and the name of an output.', {
      hint,
      site: siteOf(trace),
    });
  }
  shared[CALLED] = true;
  const form = { stack, output: name };
  hide(form, 'trace', trace);
  const recipe = { inputs: [], compute: refuseOutsideRun, secret: false, form };
  return new Output(`output ${name} of the stack ${stack.name}`, recipe);
}

function refuseOutsideRun(): never {
  throw new TrueupError('INVALID_VALUE', 'An outputOf() is needed where no run can read it.', {
    hint: 'Put it in a field, or in the options of stack.connect, and build on it with .map(). To have the value while declaring, await readOutputs(stack).',
  });
}

/** The recipe of each output in `value`, and of each that those are made from. */
export function recipesIn(value: unknown, recipes: Recipe[] = []): Recipe[] {
  contains(value, (found) => {
    const recipe = isOutput(found) ? found[RECIPE]() : undefined;
    if (recipe) recipes.push(recipe);
    if (recipe && 'inputs' in recipe) recipesIn(recipe.inputs, recipes);
    return false;
  });
  return recipes;
}

/** Each `outputOf` in `value`. */
export const otherOutputsIn = (value: unknown): OtherOutput[] =>
  recipesIn(value).flatMap((recipe) =>
    'inputs' in recipe && recipe.form && 'stack' in recipe.form ? recipe.form : [],
  );
