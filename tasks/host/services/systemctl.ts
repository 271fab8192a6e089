import { TrueupError, type Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import type { ProgramResult } from '../system/machine.js';
import { programFailed, refuseLinksOut, requireRoot, runTool } from '../system/programs.js';
import { UNIT_DIR } from './unit-names.js';

export function systemctl(
  ctx: Context,
  args: readonly string[],
  signal = ctx.signal,
): Promise<ProgramResult> {
  const { root } = ctx.use(Host);
  const argv = ['systemctl', ...(root === '/' ? [] : [`--root=${root}`]), ...args];
  return runTool(ctx, argv, { env: { TZ: 'UTC' }, signal });
}

export const systemdVersion = (ctx: Context): Promise<number> =>
  ctx.share('host systemd version', async (signal) => {
    const { stdout } = await runTool(ctx, ['systemctl', '--version'], { signal });
    return Number(/^systemd (\d+)/.exec(stdout)?.[1]);
  });

/** Runs a verb that changes something. The first of `args` is the unit, if there is one. */
export async function control(
  ctx: Context,
  verb: string,
  ...args: string[]
): Promise<ProgramResult> {
  const host = ctx.use(Host);
  if (host.root === '/') await requireRoot(ctx, `run systemctl ${verb}`);
  ctx.assertWritable(`run systemctl ${verb}`);
  await refuseLinksOut(ctx, [UNIT_DIR]);
  const result = await systemctl(ctx, [verb, ...args]);
  if (result.status === 0) return result;
  const { detail } = programFailed(`systemctl ${verb}`, result);
  throw new TrueupError('TASK_FAILED', detail, {
    hint: args[0] && `See journalctl -u ${args[0]}.`,
  });
}

/** Clears the failed state and the start limit. It fails for a unit that is not loaded, which has neither. */
export async function resetFailed(ctx: Context, units: readonly string[]): Promise<void> {
  ctx.assertWritable('run systemctl reset-failed');
  if (units.length > 0) await systemctl(ctx, ['reset-failed', ...units]);
}

/** A socket's task stops and starts its service, so the tasks of the two take turns. */
export const inTurnFor = <T>(ctx: Context, unit: string, work: () => Promise<T>): Promise<T> =>
  ctx.exclusive(`host unit ${unit}`, work);

/** A property that a kind of unit lacks is undefined. */
export type Properties = Readonly<Record<string, string | undefined>>;

/** The properties of each unit that `names` lists or matches, in that order. */
export async function showAll(
  ctx: Context,
  names: readonly string[],
  properties: readonly string[],
): Promise<Properties[]> {
  if (names.length === 0) return [];
  const result = await systemctl(ctx, ['show', `--property=${properties.join()}`, ...names]);
  if (result.status !== 0) throw programFailed('systemctl show', result);
  const parse = (block: string): Properties =>
    Object.fromEntries(
      [...block.matchAll(/^(\w+)=(.*)$/gm)].map(([, key = '', value]) => [key, value]),
    );
  return result.stdout.split('\n\n').filter(Boolean).map(parse);
}

/** By unit, its properties as they are now. */
export async function show(
  ctx: Context,
  units: readonly string[],
  properties: readonly string[],
): Promise<Map<string, Properties>> {
  const all = await showAll(ctx, units, properties);
  return new Map(units.map((unit, at) => [unit, all[at] ?? {}]));
}

/** By host, the last reload that has begun. */
const reloads = new WeakMap<Host, { readonly startedAt: number; readonly done: Promise<void> }>();

/**
 * Has systemd load what was written by `since`, a time of `performance.now()`. One reload serves
 * every service that asks at about the same time, or that had written before it began.
 */
export function daemonReload(ctx: Context, since = performance.now()): Promise<void> {
  const host = ctx.use(Host);
  const ask = (): Promise<void> =>
    ctx.batch('host daemon-reload', undefined, () => {
      const startedAt = performance.now();
      const done = control(ctx, 'daemon-reload').then(() => {});
      reloads.set(host, { startedAt, done });
      return done;
    });
  const last = reloads.get(host);
  return last && last.startedAt > since ? last.done.catch(ask) : ask();
}

const dropInWrites = new WeakMap<Host, number>();

export const noteDropInWrite = (ctx: Context): void =>
  void dropInWrites.set(ctx.use(Host), performance.now());

/** For `daemonReload`: when a drop-in was last written, or now if an earlier process did that. */
export const lastDropInWrite = (ctx: Context): number =>
  dropInWrites.get(ctx.use(Host)) ?? performance.now();
