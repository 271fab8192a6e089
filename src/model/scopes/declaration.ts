import type { AppliedOptions, AddOptions } from '../task-options.js';
import type { Task } from '../task.js';
import type { Place } from './place.js';

/** What a task waits for by way of scopes. The graph makes edges of it, once all tasks are known. */
export interface ScopedWait {
  readonly on: Task | Place;
  /** `scope`: it is in the `after` of a scope around the task. Otherwise, in the task's own option. */
  readonly by: 'after' | 'refreshOn' | 'scope';
}

/** What one scope says of a task. */
export interface Source {
  readonly place: Place;
  readonly task: Task;
  /** As they were written. */
  readonly given: AddOptions;
  readonly options: AppliedOptions;
  readonly waits: readonly ScopedWait[];
}

/** A task as a stack holds it. */
export interface Declaration {
  /** `type/name`, plus `@connection` on a named connection. */
  readonly key: string;
  readonly type: string;
  readonly task: Task;
  readonly options: AppliedOptions;
  readonly connection: string | undefined;
  /** By the path of their scope. With more than one, `task` and `options` are their merger. */
  readonly sources: readonly Source[];
}

export const keyFor = (type: string, name: string, connection: string | undefined): string =>
  connection === undefined ? `${type}/${name}` : `${type}/${name}@${connection}`;

/** The paths of the scopes that declare a task. Empty if only the stack itself does. */
export const scopesOf = ({ sources }: Declaration): string[] =>
  [...new Set(sources.map(({ place }) => place.path))].filter(Boolean);
