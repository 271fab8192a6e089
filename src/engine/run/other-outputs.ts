import { TrueupError } from '../../core/errors.js';
import { UNKNOWN } from '../../core/markers.js';
import { formatSite, siteOf } from '../../core/site.js';
import type { Plain } from '../../diff/display/plain.js';
import type { ConnectionNode } from '../../graph/node.js';
import type { Stack } from '../../model/stack.js';
import type { OtherOutput } from '../../values/output.js';

/** A named output as the live world has it. */
export type Reading =
  | {
      /** Data that needs no connection, with each secret part wrapped in `secret()`. */
      readonly marked: unknown;
      readonly real: unknown;
      readonly shown: Plain;
      readonly error?: undefined;
    }
  /** `OUTPUT_MISSING` if it has no value, else why it could not be read. Its detail is a clause. */
  | { readonly error: TrueupError };

/** What a run has for each `outputOf`. It is filled before the first task is resolved. */
export class OtherOutputs {
  readonly readings = new Map<Stack, ReadonlyMap<string, Reading>>();
  /** The connections that take an output which a partial run has not read. They are not made. */
  readonly leftOut = new Set<ConnectionNode>();
  #assumed: ((stack: Stack, name: string) => unknown) | undefined;

  /** With `tolerant`, an output that has no value is unknown, and no error. */
  constructor(
    private readonly taker: Stack,
    private readonly tolerant: boolean,
  ) {}

  /**
   * For a run that must reach no system. Call it before planning: no other stack is then read, and
   * an output has the value that `given` returns, or is unknown if that is undefined.
   */
  assume(given: (stack: Stack, name: string) => unknown = () => undefined): void {
    this.#assumed = given;
  }

  get isAssumed(): boolean {
    return this.#assumed !== undefined;
  }

  /** False if the run has left it out. */
  has(source: OtherOutput): boolean {
    return this.isAssumed || this.#readingOf(source) !== undefined;
  }

  /** The value for a resolver. */
  get(source: OtherOutput, tolerant = this.tolerant): unknown {
    if (this.#assumed) return this.#assumed(source.stack as Stack, source.output) ?? UNKNOWN;
    const reading = this.#readingOf(source);
    if (reading && !reading.error) return reading.marked;
    if (tolerant) return UNKNOWN;
    throw this.errorOf(source) ?? this.#unseen(source);
  }

  /** Why a read gave no value, with both stacks and their places. */
  errorOf(source: OtherOutput): TrueupError | undefined {
    const error = this.#readingOf(source)?.error;
    if (!error) return undefined;
    const { code, detail, hint, cause } = error;
    const fault = code === 'OUTPUT_MISSING' ? 'has no value' : 'cannot be read';
    return new TrueupError(code, `${this.#describe(source)}, which ${fault}: ${detail}.`, {
      hint,
      cause,
    });
  }

  #readingOf({ stack, output }: OtherOutput): Reading | undefined {
    return this.readings.get(stack as Stack)?.get(output);
  }

  #unseen(source: OtherOutput): TrueupError {
    return new TrueupError('OUTPUT_MISSING', `${this.#describe(source)}, which was not read.`, {
      hint: 'An outputOf() that only a .map() function mentions cannot be seen. Call .map() on it, or join the two with interpolate`…`.',
    });
  }

  #describe({ stack, output, trace }: OtherOutput): string {
    const { name, outputs } = stack as Stack;
    const [here, there] = [trace, outputs.find((one) => one.name === output)?.trace].map((one) => {
      const site = siteOf(one);
      return site ? ` (${formatSite(site)})` : '';
    });
    return `The stack ${this.taker.name}${here} takes the output ${output} of the stack ${name}${there}`;
  }
}
