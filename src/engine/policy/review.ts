import type { KIND } from '../../core/brands.js';
import { TrueupError } from '../../core/errors.js';
import { printable } from '../../core/text.js';
import { CHECK, type Policy } from '../../model/policy.js';
import type { FieldName } from '../../model/props.js';
import type { Lifecycle } from '../../model/task-options.js';
import type { Task } from '../../model/task.js';
import type { Resource } from '../../values/resource.js';
import type { Step } from '../types.js';

type Leaf = string | number | boolean | bigint | Date | RegExp | URL | Uint8Array | Resource;

type ReviewedValue<V> = unknown extends V
  ? unknown
  : V extends { readonly [KIND]: 'task' }
    ? Reviewed<V>
    : V extends Leaf
      ? V
      : V extends ReadonlySet<infer Item>
        ? ReadonlySet<ReviewedValue<Item>>
        : V extends ReadonlyMap<infer Key, infer Item>
          ? ReadonlyMap<Key, ReviewedValue<Item>>
          : { readonly [K in keyof V]: ReviewedValue<V[K]> };

/**
 * A task as a policy sees it: its name and its resolved fields, as frozen data with secrets masked.
 * While planning, any part of a field may be unknown, which `isKnown` tells.
 */
export type Reviewed<T = Task> = { readonly name: string } & {
  readonly [K in keyof Pick<T, FieldName<T>>]: ReviewedValue<T[K]>;
};

/** The options of a task, with those that its scope and its fields imply. */
export interface ReviewedOptions {
  /** The declared one, unless the run overrides it with one that writes. */
  readonly lifecycle: Lifecycle;
  /** The task only names an object, and never writes it. */
  readonly lookup: boolean;
  readonly absent: boolean;
  readonly protect: boolean;
  readonly adopt: boolean;
  readonly replace: 'deleteFirst' | 'createFirst' | undefined;
  readonly ignore: readonly string[];
  /** The name of its connection, if that has one. */
  readonly connection: string | undefined;
  /** The paths of the scopes that declare it. */
  readonly scopes: readonly string[];
}

/** What a policy is given. Nothing in it can alter the run, and nothing holds a secret. */
export interface Review {
  /** The stack's name. */
  readonly stack: string;
  /** Whether the run destroys the stack, or previews that. */
  readonly destroying: boolean;
  /** The plan's steps, sorted by key, with the deletions of objects that are no longer declared. */
  readonly steps: readonly Step[];
  /** Aborts once the run no longer waits for the policy. */
  readonly signal: AbortSignal;

  /**
   * Every task of this class or a subclass, in the order declared and on any connection: also those
   * that are unchanged, absent, only looked up, or left out of the run.
   */
  all<T extends Task>(Class: abstract new (...args: never[]) => T): Reviewed<T>[];
  /** The key of a task, as in `step.task`. */
  keyOf(task: Reviewed): string;
  optionsOf(task: Reviewed): ReviewedOptions;
  /** Whether a value is the mask of a secret, or text that holds one. */
  isSecret(value: unknown): boolean;

  /** Refuses the run because of a task or a step. The policy goes on, so that all is reported. */
  deny(subject: Reviewed | Step, why: string): void;
  /** Refuses the run for a reason that concerns no one task. */
  deny(why: string): void;
  /** Adds a notice to the plan. */
  warn(subject: Reviewed | Step, why: string): void;
  warn(why: string): void;
}

/**
 * A rule that a plan has to meet before anything is written. `check` may be called several times in
 * one run. If it throws or does not finish, the run is refused.
 */
export function policy(name: string, check: (review: Review) => unknown): Policy {
  const isName = typeof name === 'string' && name.trim() !== '' && printable(name) === name;
  if (isName && typeof check === 'function') return Object.freeze({ name, [CHECK]: check });
  throw new TrueupError('INVALID_DEFINITION', 'policy takes a name of one line, and a function.', {
    hint: "Write policy('no-public-buckets', (review) => { … }).",
  });
}
