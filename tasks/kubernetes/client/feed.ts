import type { Feed, Followed } from '../../../src/index.js';
import { listAndWatch, type WatchClient } from './list-watch.js';
import { keyOf, MAX_SEPARATE_NAMESPACES } from './names.js';
import type { Json } from './plain-data.js';

/** Where to watch for a task's object. */
export interface WatchPaths {
  /** Its collection within its namespace. */
  readonly namespacePath: string;
  /** Its collection across all namespaces. */
  readonly clusterPath: string;
  readonly key: string;
}

/** What the feed needs from a task. Both methods go by the task's last read. */
interface WatchableTask {
  watchPaths(): WatchPaths | undefined;
  /** Whether `live` differs from what was last read in anything that the task declares. */
  differsFromLastRead(live: Json | undefined, ignore: readonly string[]): boolean;
}

interface Watch {
  readonly stop: AbortController;
  /** By `namespace/name`. */
  readonly followers: Map<string, Set<Followed>>;
  listed: boolean;
}

const taskOf = ({ task }: Followed): Partial<WatchableTask> => task as Partial<WatchableTask>;

const notify = (followed: Followed, live: Json | undefined): void =>
  followed.changed(() => taskOf(followed).differsFromLastRead!(live, followed.ignore));

/** A cluster's events. Each kind has one watch per namespace, or one for all if it is in many. */
export class KubernetesFeed implements Feed {
  readonly #watches = new Map<string, Watch>();
  /** By kind, the namespaces that have a watch of their own. */
  readonly #separate = new Map<string, Set<string>>();
  readonly #deniedClusterWide = new Set<string>();

  constructor(
    private readonly client: WatchClient,
    private readonly notice: (message: string) => void,
  ) {}

  follow(followed: Followed): void {
    const paths = taskOf(followed).watchPaths?.();
    if (!paths) return;
    const { namespacePath, clusterPath, key } = paths;
    const separate = this.#separate.get(clusterPath) ?? new Set();
    if (separate.size < MAX_SEPARATE_NAMESPACES || this.#deniedClusterWide.has(clusterPath))
      this.#separate.set(clusterPath, separate.add(namespacePath));
    const path = separate.has(namespacePath) ? namespacePath : clusterPath;
    const { followers, listed } =
      this.#watches.get(path) ?? this.#start(path, path !== namespacePath);
    if (followers.get(key)?.has(followed)) return;
    followers.set(key, (followers.get(key) ?? new Set<Followed>()).add(followed));
    if (listed) followed.changed();
  }

  close(): void {
    for (const { stop } of this.#watches.values()) stop.abort();
  }

  #start(path: string, hasFallback: boolean): Watch {
    const watch: Watch = { stop: new AbortController(), followers: new Map(), listed: false };
    const { followers, stop } = watch;
    this.#watches.set(path, watch);
    const listed = (objects: readonly Json[]): void => {
      watch.listed = true;
      const byKey = new Map(objects.map((object) => [keyOf(object), object]));
      for (const [key, all] of followers) for (const one of all) notify(one, byKey.get(key));
    };
    const changed = (object: Json, deleted: boolean): void =>
      followers.get(keyOf(object))?.forEach((one) => notify(one, deleted ? undefined : object));
    const denied = ({ message }: Error): void => {
      if (!hasFallback) return this.notice(`The cluster allows no watch: ${message}.`);
      stop.abort();
      this.#deniedClusterWide.add(path);
      for (const all of followers.values()) for (const one of all) this.follow(one);
    };
    void listAndWatch(this.client, path, { listed, changed, denied }, stop.signal);
    return watch;
  }
}
