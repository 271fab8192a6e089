import {
  loadPack,
  PACK_DESCRIPTORS,
  type SettingType,
  type SourceEntry,
} from '../../model/packs.js';
import type { Task } from '../../model/task.js';

type ReadTasks = (entry: SourceEntry) => Task[] | Promise<Task[]>;

/** An item `- KEY: TEXT` under `tasks`, which a pack turns into tasks. */
export interface TaskSource {
  readonly key: string;
  readonly pack: string;
  readonly settings: Readonly<Record<string, SettingType>>;
  /** The kinds of the pack's connections. */
  readonly connections: readonly string[];
  load(): Promise<ReadTasks>;
}

export const TASK_SOURCES: readonly TaskSource[] = PACK_DESCRIPTORS.flatMap((pack) =>
  Object.entries(pack.taskSources ?? {}).map(([key, source]) => ({
    key,
    pack: pack.name,
    settings: source.settings ?? {},
    connections: Object.keys(pack.connections ?? {}),
    load: async () => (await loadPack(pack.name))[source.export] as ReadTasks,
  })),
);
