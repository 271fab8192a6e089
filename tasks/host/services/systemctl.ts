import { TrueupError, type Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import { statOf } from '../system/paths.js';
import { failed, needRoot, refuseLinksOut, runTool, type Outcome } from '../system/programs.js';

export const UNIT_DIR = '/etc/systemd/system';
export const VENDOR_DIRS = [
  '/lib/systemd/system',
  '/usr/lib/systemd/system',
  '/usr/local/lib/systemd/system',
];

/** From this version on, systemctl is known to refuse to manage running units when it is given a root. */
const HEEDS_ROOT = 252;

function systemctl(ctx: Context, ...args: string[]): Promise<Outcome> {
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
  const outcome = await systemctl(ctx, 'is-enabled', unit);
  const state = outcome.stdout.trim().split('\n').at(-1);
  // A systemd that cannot be reached is reported with the same last words.
  const missing = /unit file state for .*: No such file or directory/.test(outcome.stderr);
  if (state === 'not-found' || (!state && missing)) return undefined;
  if (!state) throw failed('systemctl is-enabled', outcome);
  return state;
}

/** What `is-active` says, or undefined where no systemd runs the host's units, as under a root. */
export async function activeState(ctx: Context, unit: string): Promise<string | undefined> {
  if (ctx.use(Host).root !== '/') {
    const { stdout } = await ctx.share('host systemd version', (signal) =>
      runTool(['systemctl', '--version'], signal),
    );
    // An older one might act on this machine's units.
    if (Number(/^systemd (\d+)/.exec(stdout)?.[1]) < HEEDS_ROOT) return undefined;
  }
  // A template never runs, and systemd refuses to be asked about one.
  if (isTemplate(unit)) return (await activeState(ctx, 'init.scope')) && 'inactive';
  const outcome = await systemctl(ctx, 'is-active', unit);
  if (
    /cannot be used with --root|not been booted with systemd|Running in chroot/.test(outcome.stderr)
  )
    return undefined;
  if (outcome.stdout.trim() === '') throw failed('systemctl is-active', outcome);
  return outcome.stdout.trim();
}

async function property(ctx: Context, unit: string, name: string): Promise<string | undefined> {
  const { stdout } = await systemctl(ctx, 'show', `--property=${name}`, unit);
  return new RegExp(`^${name}=(.*)`, 'm').exec(stdout)?.[1];
}

/**
 * Whether systemd wants a reload. That need not be on this unit's account: from version 255 on, it
 * says so of every unit once any has been enabled or disabled without one.
 */
export const needsDaemonReload = async (ctx: Context, unit: string): Promise<boolean> =>
  (await property(ctx, unit, 'NeedDaemonReload')) === 'yes';

/** Whether a unit is known to have been running since before `time`. systemd gives whole seconds. */
export async function startedBefore(ctx: Context, unit: string, time: number): Promise<boolean> {
  const started = await property(ctx, unit, 'ActiveEnterTimestamp');
  return Date.parse(started?.replace(/^\w+ (\S+) (\S+) UTC$/, '$1T$2Z') ?? '') + 1000 <= time;
}

export async function control(ctx: Context, verb: string, ...units: string[]): Promise<void> {
  const host = ctx.use(Host);
  if (host.root === '/') needRoot(ctx, `run systemctl ${verb}`);
  ctx.assertWritable(`run systemctl ${verb}`);
  refuseLinksOut(host, [UNIT_DIR]);
  const outcome = await systemctl(ctx, verb, ...units);
  if (outcome.status === 0) return;
  const { detail } = failed(`systemctl ${verb}`, outcome);
  throw new TrueupError('TASK_FAILED', detail, {
    hint: units[0] && `See journalctl -u ${units[0]}.`,
  });
}

/** One reload serves every service that asks at about the same time. */
export const daemonReload = (ctx: Context): Promise<void> =>
  ctx.batch('host daemon-reload', undefined, () => control(ctx, 'daemon-reload'));
