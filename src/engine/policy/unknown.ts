import { INSPECT, KIND } from '../../core/brands.js';
import { TrueupError } from '../../core/errors.js';
import { UNKNOWN } from '../../core/markers.js';
import { Content, type Measure } from '../../values/resource.js';

/** What `isKnown`, `await` and printing ask of any object. */
const HARMLESS = new Set<string | symbol>([
  ...[KIND, INSPECT, Symbol.toStringTag],
  ...['then', 'constructor', 'compareWithId'],
]);

const fields = new WeakMap<object, string>();

/**
 * Stands for an unknown value of `field`, as in `aws.Subnet.cidrBlock`. Any use of it throws
 * `UNKNOWN_VALUE`, where `value.length` or `Object.keys(value)` would give a wrong answer in silence.
 */
export function unknownIn(field: string): object {
  const refuse = (): never => {
    const error = new TrueupError('UNKNOWN_VALUE', `${field} was used before it is known.`, {
      hint: 'Test it with isKnown() first.',
    });
    fields.set(error, field);
    throw error;
  };
  return new Proxy(Object.create(UNKNOWN) as object, {
    get: (target, name): unknown => (HARMLESS.has(name) ? Reflect.get(target, name) : refuse()),
    has: refuse,
    ownKeys: refuse,
    set: refuse,
  });
}

/** The field whose unknown value threw this error, if that is how it came about. */
export const fieldThatThrew = (error: unknown): string | undefined => fields.get(error as object);

/** Stands for content that an offline plan does not fetch. A plan can still compare a declared digest. */
export class UnfetchedContent extends Content {
  constructor(private readonly digest: Measure | undefined) {
    super();
  }

  measure(): Measure | undefined {
    return this.digest;
  }

  stream(): never {
    throw new TrueupError('UNKNOWN_VALUE', 'An offline plan does not fetch this resource.');
  }
}
