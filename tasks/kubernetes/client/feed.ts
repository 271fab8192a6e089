import type { Feed, Followed } from '../../../src/index.js';
import type { Json } from './plain-data.js';
import { listAndWatch, type Source } from './list-watch.js';
import { keyOf, SEPARATE_NAMESPACES } from './names.js';

/** Where a task's object is. */
export interface Whereabouts {
  /** The path of its collection in its namespace, and in all namespaces. */
  readonly near: string;
  readonly wide: string;
  readonly key: string;
}

/** What a feed asks of a task, as it was last read. */
interface Followable {
  whereabouts(): Whereabouts | undefined;
  /** Whether `live` differs from what was last read in anything that the task declares. */
  isNews(live: Json | undefined, ignore: readonly string[]): boolean;
}

interface Watch {
  readonly stop: AbortController;
  /** By `namespace/name`. */
  readonly followers: Map<string, Set<Followed>>;
  listed: boolean;
}

const taskOf = ({ task }: Followed): Partial<Followable> => task as Partial<Followable>;

const tell = (followed: Followed, live: Json | undefined): void =>
  followed.changed(() => taskOf(followed).isNews!(live, followed.ignore));

/** The events of a cluster: one watch for each kind and namespace, or each kind where there are many. */
export class KubernetesFeed implements Feed {
  readonly #watches = new Map<string, Watch>();
  /** By kind, the namespaces that have a watch of their own. */
  readonly #separate = new Map<string, Set<string>>();
  readonly #deniedWide = new Set<string>();

  constructor(
    private readonly source: Source,
    private readonly notice: (message: string) => void,
  ) {}

  follow(followed: Followed): void {
    const where = taskOf(followed).whereabouts?.();
    if (!where) return;
    const { near, wide, key } = where;
    const separate = this.#separate.get(wide) ?? new Set();
    if (separate.size < SEPARATE_NAMESPACES || this.#deniedWide.has(wide))
      this.#separate.set(wide, separate.add(near));
    const path = separate.has(near) ? near : wide;
    const { followers, listed } = this.#watches.get(path) ?? this.#start(path, path !== near);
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
      for (const [key, all] of followers) for (const one of all) tell(one, byKey.get(key));
    };
    const changed = (object: Json, deleted: boolean): void =>
      followers.get(keyOf(object))?.forEach((one) => tell(one, deleted ? undefined : object));
    const denied = ({ message }: Error): void => {
      if (!hasFallback) return this.notice(`The cluster allows no watch: ${message}.`);
      stop.abort();
      this.#deniedWide.add(path);
      for (const all of followers.values()) for (const one of all) this.follow(one);
    };
    void listAndWatch(this.source, path, { listed, changed, denied }, stop.signal);
    return watch;
  }
}
