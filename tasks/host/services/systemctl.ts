import { TrueupError, type Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import { statOf } from '../system/paths.js';
import {
  programFailed,
  requireRoot,
  refuseLinksOut,
  runTool,
  type ProgramResult,
} from '../system/programs.js';

export const UNIT_DIR = '/etc/systemd/system';
export const VENDOR_DIRS = [
  '/lib/systemd/system',
  '/usr/lib/systemd/system',
  '/usr/local/lib/systemd/system',
];

/**
 * From this version on, systemctl is known to refuse to manage running units when it is given a
 * root.
 */
const MIN_VERSION_FOR_ROOT = 252;

function systemctl(ctx: Context, ...args: string[]): Promise<ProgramResult> {
  const { root } = ctx.use(Host);
  const argv = ['systemctl', ...(root === '/' ? [] : [`--root=${root}`]), ...args];
  return runTool(argv, ctx.signal, { TZ: 'UTC' });
}

/** `app@.service` for `app@a.service`. Any other name stays as it is. */
export const templateOf = (unit: string): string => unit.replace(/@.*\./, '@.');

export const isTemplate = (unit: string): boolean => /^[^@]*@\.[a-z]+$/.test(unit);

/** What `is-enabled` says, or undefined if there is no such unit. */
export async function unitFileState(ctx: Context, unit: string): Promise<string | undefined> {
  if (!statOf(ctx.use(Host).root)) return undefined;
  const result = await systemctl(ctx, 'is-enabled', unit);
  const state = result.stdout.trim().split('\n').at(-1);
  // The error for an unreachable systemd also ends in "No such file or directory".
  const missing = /unit file state for .*: No such file or directory/.test(result.stderr);
  if (state === 'not-found' || (!state && missing)) return undefined;
  if (!state) throw programFailed('systemctl is-enabled', result);
  return state;
}

/** What `is-active` says, or undefined where no systemd runs the host's units, as under a root. */
export async function activeState(ctx: Context, unit: string): Promise<string | undefined> {
  if (ctx.use(Host).root !== '/') {
    const { stdout } = await ctx.share('host systemd version', (signal) =>
      runTool(['systemctl', '--version'], signal),
    );
    // An older systemctl might act on this machine's units.
    if (Number(/^systemd (\d+)/.exec(stdout)?.[1]) < MIN_VERSION_FOR_ROOT) return undefined;
  }
  // A template never runs, and systemd refuses to be asked about one.
  if (isTemplate(unit)) return (await activeState(ctx, 'init.scope')) && 'inactive';
  const result = await systemctl(ctx, 'is-active', unit);
  if (
    /cannot be used with --root|not been booted with systemd|Running in chroot/.test(result.stderr)
  )
    return undefined;
  if (result.stdout.trim() === '') throw programFailed('systemctl is-active', result);
  return result.stdout.trim();
}

async function property(ctx: Context, unit: string, name: string): Promise<string | undefined> {
  const { stdout } = await systemctl(ctx, 'show', `--property=${name}`, unit);
  return new RegExp(`^${name}=(.*)`, 'm').exec(stdout)?.[1];
}

/**
 * Whether systemd wants a daemon-reload. This unit need not be the cause: from version 255 on,
 * every unit reports it once any unit has been enabled or disabled without a reload.
 */
export const needsDaemonReload = async (ctx: Context, unit: string): Promise<boolean> =>
  (await property(ctx, unit, 'NeedDaemonReload')) === 'yes';

/**
 * Whether a unit is known to have been running since before `time`. systemd gives whole seconds.
 */
export async function startedBefore(ctx: Context, unit: string, time: number): Promise<boolean> {
  const started = await property(ctx, unit, 'ActiveEnterTimestamp');
  return Date.parse(started?.replace(/^\w+ (\S+) (\S+) UTC$/, '$1T$2Z') ?? '') + 1000 <= time;
}

export async function control(ctx: Context, verb: string, ...units: string[]): Promise<void> {
  const host = ctx.use(Host);
  if (host.root === '/') requireRoot(ctx, `run systemctl ${verb}`);
  ctx.assertWritable(`run systemctl ${verb}`);
  refuseLinksOut(host, [UNIT_DIR]);
  const result = await systemctl(ctx, verb, ...units);
  if (result.status === 0) return;
  const { detail } = programFailed(`systemctl ${verb}`, result);
  throw new TrueupError('TASK_FAILED', detail, {
    hint: units[0] && `See journalctl -u ${units[0]}.`,
  });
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
      const done = control(ctx, 'daemon-reload');
      reloads.set(host, { startedAt, done });
      return done;
    });
  const last = reloads.get(host);
  return last && last.startedAt > since ? last.done.catch(ask) : ask();
}
