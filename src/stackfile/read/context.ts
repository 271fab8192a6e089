import type { Field } from '../../core/field-types.js';
import { UNKNOWN } from '../../core/markers.js';
import type { Task } from '../../model/task.js';
import { Output } from '../../values/output.js';
import { contains } from '../../values/scan.js';
import type { Budget } from './budget.js';
import type { ErrorCollector } from './error-collector.js';
import type { YamlNode } from '../yaml/nodes.js';

/** Replaces a value whose error has been reported. It is an output, so it causes no further errors. */
export const INVALID = new Output('invalid value', {
  inputs: [],
  compute: () => UNKNOWN,
  secret: false,
});

export const isInvalid = (value: unknown): boolean => contains(value, (found) => found === INVALID);

export interface Variable {
  /** A node of a file, or the text of `--var`. Undefined if it has been given no value. */
  readonly value: YamlNode | string | undefined;
  readonly secret: boolean;
}

/** What the values of a stack file can refer to. */
export interface ReadContext {
  readonly errors: ErrorCollector;
  readonly budget: Budget;
  /** For `trueup validate`: no secret is read. */
  readonly validateOnly: boolean;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly variables: Map<string, Variable>;
  readonly onRead: (path: string) => void;
  /** The task with this key. If there is none, an error has been reported. */
  refer(key: string, at: YamlNode): Task | undefined;
}

/** Where in a value the reader is. */
export interface ValuePosition {
  readonly path: string;
  /** Inside a secret, where no error may quote the file. */
  readonly inSecret?: boolean | undefined;
  /** Inside `$literal`. */
  readonly literal?: boolean;
  /** Inside the value of a variable. */
  readonly inVariable?: boolean;
  /** Inside a value that a `@Transform` will convert. Only the result is validated. */
  readonly beforeTransform?: boolean;
}

/** What `readDirective` and `readFields` need of the `ValueReader` that calls them. */
export interface Reader {
  readonly context: ReadContext;
  read(node: YamlNode, field: Field, position: ValuePosition): unknown;
  check(node: YamlNode, field: Field, value: unknown, position: ValuePosition): unknown;
  text(node: YamlNode | undefined, path: string): string | undefined;
  path(node: YamlNode | undefined, path: string): string | undefined;
}
