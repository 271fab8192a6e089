import type { Field } from '../../core/field-types.js';
import { UNKNOWN } from '../../core/markers.js';
import type { Task } from '../../model/task.js';
import { ANY_TYPE } from '../../values/field.js';
import { Output } from '../../values/output.js';
import { holds } from '../../values/scan.js';
import { t } from '../../values/types.js';
import type { Mistakes } from './error-collector.js';
import type { YamlNode } from '../yaml/nodes.js';

export const TEXT: Field = { type: t.string };
export const FLAG: Field = { type: t.boolean };
export const UNTYPED: Field = { type: ANY_TYPE };

/** Stands for a value whose mistake has been reported. Like any output, it passes validation. */
export const FAULTY = new Output('faulty value', {
  inputs: [],
  compute: () => UNKNOWN,
  secret: false,
});

export const isFaulty = (value: unknown): boolean => holds(value, (found) => found === FAULTY);

export interface Variable {
  /** A node of a file, or the text of `--var`. Undefined if it has been given no value. */
  readonly value: YamlNode | string | undefined;
  readonly secret: boolean;
}

/** What the values of a stack file can refer to. */
export interface Scope {
  readonly mistakes: Mistakes;
  /** Only checking: no secret is read. */
  readonly checking: boolean;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly variables: Map<string, Variable>;
  readonly onRead: (path: string) => void;
  /** The task with this key. If there is none, the mistake has been reported. */
  refer(key: string, at: YamlNode): Task | undefined;
}

/** Where in a value the reader is. */
export interface Place {
  readonly path: string;
  /** In a secret. */
  readonly hidden?: boolean | undefined;
  /** In `$literal`. */
  readonly literal?: boolean;
  /** In the value of a variable. */
  readonly inVariable?: boolean;
}

/** What directives need of the reader. */
export interface Reader {
  readonly scope: Scope;
  read(node: YamlNode, field: Field, place: Place): unknown;
  text(node: YamlNode | undefined, path: string): string | undefined;
  path(node: YamlNode | undefined, path: string): string | undefined;
}
