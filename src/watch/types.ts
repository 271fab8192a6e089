import type { Duration } from '../core/duration.js';
import type { TrueupError } from '../core/errors.js';
import type { LogLevel } from '../core/logger.js';
import type { Stack } from '../model/stack.js';
import type { RunOptions } from '../engine/options.js';
import type { Notice, Step } from '../engine/types.js';

export const RUN_OPTIONS = [
  'prune',
  'maxDeletes',
  'target',
  'scope',
  'exclude',
  'lifecycles',
  'policies',
  'wait',
  'concurrency',
  'timeout',
  'signal',
  'drain',
  'logger',
] as const;

/** The options of `watch`. Those of a run apply to each pass. */
export interface WatchOptions extends Pick<RunOptions, (typeof RUN_OPTIONS)[number]> {
  /** The pause between passes over the whole stack, give or take a tenth. The default is a minute. */
  readonly interval?: Duration | undefined;
  /** Only report drift. No lock is taken. */
  readonly dryRun?: boolean | undefined;
  /** How long a leader that has gone silent keeps its stacks. The default is the lock's expiry. */
  readonly lease?: Duration | undefined;
  /** New versions of the stacks. Each takes over from the one of its name, unless it is faulty. */
  readonly updates?: AsyncIterable<Stack> | undefined;
  readonly onEvent?: ((event: WatchEvent) => void) | undefined;
}

/** What set off a pass. */
export type Trigger = 'start' | 'update' | 'interval' | 'event' | 'retry';

export type StackEvent =
  /** This replica now leads the stack, stands by, or (in a dry run) observes. */
  | {
      readonly type: 'role';
      readonly role: 'leader' | 'standby' | 'observer';
      readonly reason: string;
    }
  /** A new version of the stack is in force or, with `error`, was refused. */
  | { readonly type: 'update'; readonly error?: TrueupError }
  | {
      readonly type: 'pass';
      readonly trigger: Trigger;
      /** False if it failed as a whole. */
      readonly ok: boolean;
      readonly ms: number;
      /** How many tasks it read, and how many it wrote. */
      readonly read: number;
      readonly written: number;
      /** How many tasks of the whole stack are in each state now. */
      readonly drifted: number;
      readonly failing: number;
      readonly waiting: number;
      readonly contested: number;
    }
  /** A task was written. */
  | {
      readonly type: 'change';
      readonly task: string;
      readonly step: Step;
      /** For people. Its wording may change. */
      readonly cause: string;
      /** The task was as declared, and something outside the stack has changed its object. */
      readonly isDrift: boolean;
      readonly ms: number;
    }
  /** In a dry run: a task differs, and did not differ in this way before. */
  | {
      readonly type: 'drift';
      readonly task: string;
      readonly step: Step;
      readonly cause: string;
      readonly isDrift: boolean;
    }
  /** What was failing, waiting or (in a dry run) drifted is so no longer. */
  | { readonly type: 'recovered'; readonly task?: string }
  /** Without a task, a pass or the election failed. It is tried again after `ms`. */
  | {
      readonly type: 'failed';
      readonly task?: string;
      readonly error: TrueupError;
      readonly ms: number;
      /** The same error has been reported before. */
      readonly repeated: boolean;
    }
  /** Something keeps undoing these paths, so the task is repaired ever more rarely. */
  | {
      readonly type: 'contested';
      readonly task: string;
      readonly paths: readonly string[];
      /** Who, where the system tells. */
      readonly by?: string;
    }
  | { readonly type: 'waiting'; readonly task: string; readonly reason: string }
  | ({ readonly type: 'notice' } & Notice)
  | {
      readonly type: 'log';
      readonly task: string;
      readonly level: LogLevel;
      readonly message: string;
      readonly meta?: object;
    };

/** What a watch reports as it goes. No event holds a secret, and later releases may add types. */
export type WatchEvent = StackEvent & { readonly stack: string };

export type Emit = (event: StackEvent) => void;
