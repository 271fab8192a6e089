import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { printable } from '../../core/text.js';
import { listStacks, type ListedStack } from '../../inventory/list-stacks.js';
import { LocalInventory } from '../../inventory/local-inventory.js';
import { storeOf } from '../../inventory/project.js';
import { findNearest } from '../../loader/files.js';
import { painter } from '../../report/style.js';
import { table } from '../../report/table.js';
import type { Invocation } from '../command.js';
import { namesCluster, type Flags } from '../flags.js';

interface Listing {
  readonly stacks: readonly ListedStack[];
  /** Completes "No stack is recorded in …". */
  readonly searched: string;
  readonly notice?: string;
}

export async function run({ args: [file], flags, terminal }: Invocation): Promise<number> {
  const listing =
    file !== undefined
      ? inStoreOf(file, flags)
      : namesCluster(flags)
        ? (await import('../load-manifests.js')).listInCluster(flags)
        : inProject();
  const { stacks, searched, notice } = await listing;
  const paint = painter(terminal.format);
  const heading = ['STACK', 'OBJECTS', 'OWNED', 'WHERE'].map((word) => paint('bold', word));
  const rows = stacks.map(({ stack, objects = '?', owned = '?', where }) =>
    [stack, String(objects), String(owned), where].map((cell) => printable(cell)),
  );
  const none = printable(`No stack is recorded in ${searched}.`);
  terminal.text(rows.length > 0 ? table([heading, ...rows]).join('\n') : none);
  terminal.json({ stacks });
  if (notice !== undefined) terminal.logger.warn(notice);
  const errors = stacks.flatMap(({ error }) => error ?? []);
  for (const { detail } of errors) terminal.logger.error(detail);
  return errors.length > 0 ? 1 : 0;
}

async function inStoreOf(file: string, flags: Flags): Promise<Listing> {
  const stack = await (await import('../load-stack.js')).loadStack(file, flags);
  const store = storeOf(stack);
  return {
    stacks: await listStacks(store, stack.name),
    searched: `the store of ${store.describe(stack.name)}`,
    ...(!store.readOthers && {
      notice: `This store has no readOthers, so it was asked only for ${stack.name}.`,
    }),
  };
}

/** Where a stack file in the working directory keeps its inventory by default. */
async function inProject(): Promise<Listing> {
  const manifest = findNearest('package.json', resolve('stack'));
  const store = new LocalInventory(join(manifest ? dirname(manifest) : '.', '.trueup'));
  return {
    stacks: await listStacks(store),
    searched: store.dir,
    ...(!existsSync(store.dir) && {
      notice: 'For another store, give a stack file, or -n or -A for a cluster.',
    }),
  };
}
