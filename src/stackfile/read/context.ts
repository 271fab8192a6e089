import type { Field } from '../../core/field-types.js';
import { UNKNOWN } from '../../core/markers.js';
import type { Site } from '../../core/site.js';
import type { Task } from '../../model/task.js';
import { Output } from '../../values/output.js';
import { contains } from '../../values/scan.js';
import type { Budget } from './budget.js';
import type { ErrorCollector } from './error-collector.js';
import type { YamlMap, YamlNode } from '../yaml/nodes.js';
import type { FileScope } from './composition/file-scope.js';
import type { TakenOutput } from './composition/other-stack-request.js';

/** Replaces a value whose error has been reported. It is an output, so it causes no further errors. */
export const INVALID = new Output('invalid value', {
  inputs: [],
  compute: () => UNKNOWN,
  secret: false,
});

export const isInvalid = (value: unknown): boolean => contains(value, (found) => found === INVALID);

/** What the values of a stack file can refer to. */
export interface ReadContext {
  readonly errors: ErrorCollector;
  readonly budget: Budget;
  /** For `trueup validate`: no secret is read. */
  readonly validateOnly: boolean;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The scope whose values are being read. */
  scope: FileScope;
  /** Whether the file has scopes, waiting connections or the like, which only the graph can check fully. */
  isComposed: boolean;
  /** Who first got each name from `$unique`. */
  readonly uniqueNames: Map<string, { readonly scope: FileScope; readonly site: Site }>;
  readonly takenOutputs: TakenOutput[];
  readonly onRead: (path: string) => void;
  /** The task with this key. If there is none, an error has been reported. */
  refer(key: string, at: YamlNode): Task | undefined;
}

/** Calls `read` with the names of that scope in force. */
export function inScope<T>(context: ReadContext, scope: FileScope, read: () => T): T {
  const outer = context.scope;
  context.scope = scope;
  try {
    return read();
  } finally {
    context.scope = outer;
  }
}

/** Where in a value the reader is. */
export interface ValuePosition {
  readonly path: string;
  /** Inside a secret, where no error may quote the file. */
  readonly inSecret?: boolean | undefined;
  /** Inside `$literal`. */
  readonly literal?: boolean;
  /** Inside the value of this variable. */
  readonly inVariable?: { readonly owner: FileScope; readonly name: string };
  /** Inside a value that a `@Transform` will convert. Only the result is validated. */
  readonly beforeTransform?: boolean;
}

/** What `readDirective` and `readFields` need of the `ValueReader` that calls them. */
export interface Reader {
  readonly context: ReadContext;
  read(node: YamlNode, field: Field, position: ValuePosition): unknown;
  check(node: YamlNode, field: Field, value: unknown, position: ValuePosition): unknown;
  constant(node: YamlNode | undefined, field: Field, path: string): unknown;
  text(node: YamlNode | undefined, path: string): string | undefined;
  path(node: YamlNode | undefined, path: string): string | undefined;
}

export interface DirectiveCall {
  readonly reader: Reader;
  readonly node: YamlMap;
  /** The value under the directive's key. */
  readonly argument: YamlNode;
  readonly field: Field;
  readonly position: ValuePosition;
}
