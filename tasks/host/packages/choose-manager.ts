import type { Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import type { PackageManager } from './manager.js';
import { findDatabase } from './rpm/root.js';

const apt = lazily(async () => (await import('./apt/apt.js')).apt);
const dnf = lazily(async () => (await import('./rpm/dnf.js')).dnf);

const has =
  (path: string) =>
  async (ctx: Context): Promise<boolean> =>
    Boolean((await ctx.use(Host).stat(ctx, path, { follow: true }))?.size);

const exists =
  (path: string) =>
  async (ctx: Context): Promise<boolean> =>
    (await ctx.use(Host).stat(ctx, path)) !== undefined;

/**
 * The first sign that a host shows decides. A database with something in it comes before mere
 * configuration, since each system's tools can be installed on the other. Programs are no sign:
 * under a root they are this machine's.
 */
const SIGNS: readonly (readonly [
  (ctx: Context) => Promise<boolean>,
  () => Promise<PackageManager>,
])[] = [
  [has('/var/lib/dpkg/status'), apt],
  [async (ctx) => (await findDatabase(ctx)) !== undefined, dnf],
  [exists('/etc/apt'), apt],
  [exists('/etc/yum.repos.d'), dnf],
  [exists('/etc/dnf'), dnf],
];

/** The host's package system. A root that shows none gets apt. */
export const managerOf = (ctx: Context): Promise<PackageManager> =>
  ctx.share('host package manager', async () => {
    const shown = await Promise.all(SIGNS.map(([isShown]) => isShown(ctx)));
    const load = SIGNS[shown.indexOf(true)]?.[1] ?? apt;
    return load();
  });
