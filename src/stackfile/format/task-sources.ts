import { loadPack, PACK_DESCRIPTORS } from '../../model/packs.js';
import type { Task } from '../../model/task.js';

type ReadTasks = (path: string) => Task[];

/** An item `- KEY: PATH` under `tasks`, which a pack turns into tasks. */
export interface TaskSource {
  readonly key: string;
  readonly pack: string;
  load(): Promise<ReadTasks>;
}

export const TASK_SOURCES: readonly TaskSource[] = PACK_DESCRIPTORS.flatMap((pack) =>
  Object.entries(pack.taskSources ?? {}).map(([key, source]) => ({
    key,
    pack: pack.name,
    load: async () => (await loadPack(pack.name))[source.export] as ReadTasks,
  })),
);
