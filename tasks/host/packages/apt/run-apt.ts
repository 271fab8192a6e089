// Runs apt and dpkg on a host, or from outside on a root.
import { TrueupError, TryAgainLater, type Context } from '../../../../src/index.js';
import { Host, machineOf, realPathOf } from '../../system/host.js';
import type { ProgramResult } from '../../system/machine.js';
import { programFailed, refuseLinksOut, runTool } from '../../system/programs.js';
import { safeSettings } from './settings.js';

const STATE_DIRS = [
  '/var/lib/dpkg',
  '/var/lib/apt/lists/partial',
  '/var/cache/apt/archives/partial',
  '/var/log/apt',
  '/etc/apt/preferences.d',
];
const LOGS = ['/var/log/dpkg.log', '/var/log/apt/history.log', '/var/log/apt/term.log'];
const INSTALL_DIRS = [
  ...['/bin', '/etc', '/lib', '/opt', '/sbin', '/srv'],
  ...['/usr/bin', '/usr/lib', '/usr/sbin', '/usr/share'],
];

const OWN_DPKG = '/usr/bin/dpkg';

/** What a simulation or an update would run. A plan must not, since a hook may write. */
const HOOKS_OF_READS = ['APT::Install', 'APT::Update', 'AptCli::Hooks'];

/** The variable that has the policy of `withoutServices` refuse. */
export const NO_SERVICES = 'TRUEUP_NO_SERVICES';

export const settingsToOptions = (...settings: string[]): string[] =>
  settings.flatMap((setting) => ['-o', setting]);

const READ_ONLY = settingsToOptions(
  'Dir::Cache::pkgcache=',
  'Dir::Cache::srcpkgcache=',
  'Dir::Log=/dev/null',
);

const dpkgOptions = (root: string): string[] =>
  root === '/' ? [] : [`--root=${root}`, `--log=${root}/var/log/dpkg.log`];

const environment = (root: string): Record<string, string> => ({
  DEBIAN_FRONTEND: 'noninteractive',
  ...(root !== '/' && { [NO_SERVICES]: '1' }),
});

/**
 * dpkg looks up the accounts of a root's statoverride file on this machine, and does nothing more
 * once one is missing here. The root's own dpkg can go on, but sees no package file outside the root.
 */
const needsOwnDpkg = async (ctx: Context, { stderr }: ProgramResult): Promise<boolean> =>
  ctx.use(Host).root !== '/' &&
  /unknown system (user|group) .* in statoverride file/.test(stderr) &&
  (await ctx.use(Host).stat(ctx, OWN_DPKG)) !== undefined;

export async function runDpkg(
  ctx: Context,
  args: readonly string[],
  input?: string,
): Promise<ProgramResult> {
  const { root } = ctx.use(Host);
  const options = {
    env: environment(root),
    stdin: input === undefined ? undefined : [Buffer.from(input)],
  };
  const result = await runTool(ctx, ['dpkg', ...dpkgOptions(root), ...args], options);
  if (!(await needsOwnDpkg(ctx, result))) return result;
  return runTool(ctx, ['chroot', root, OWN_DPKG, ...args], options);
}

interface AptOptions {
  /** It keeps no cache and no log, and runs no hook. */
  readonly readOnly?: boolean;
  readonly signal?: AbortSignal;
  /** A real path. */
  readonly cwd?: string;
}

/** Runs one of apt's programs on the host's own sources and database. An `-o` in `args` wins. */
export async function runApt(
  ctx: Context,
  [name = '', ...args]: readonly string[],
  { readOnly = false, signal = ctx.signal, cwd }: AptOptions = {},
): Promise<ProgramResult> {
  const { root, machine } = ctx.use(Host);
  const env = environment(root);
  const tool = cwd === undefined ? [name] : ['sh', '-c', 'cd "$0" && exec "$@"', cwd, name];
  // Otherwise a name with a dot or a plus that matches nothing is tried as a regular expression.
  const all = ['-o', 'APT::Cmd::Pattern-Only=true', ...(readOnly ? READ_ONLY : []), ...args];
  const withSettings = (
    lines: string[],
    use: (file: string) => Promise<ProgramResult>,
  ): Promise<ProgramResult> =>
    machine.withTempFile('apt.conf', [Buffer.from(`${lines.join('\n')}\n`)], use);
  if (root === '/') {
    if (!readOnly) return runTool(ctx, [...tool, ...all], { signal, env });
    // apt reads the file of -c after all others.
    const noHooks = HOOKS_OF_READS.map((hook) => `#clear ${hook};`);
    return withSettings(noHooks, (file) =>
      runTool(ctx, [...tool, '-c', file, ...all], { signal, env }),
    );
  }
  const settings = await settingsOf(ctx, root);
  const run = (forDpkg: string[]): Promise<ProgramResult> =>
    withSettings([...settings, ...forDpkg], (file) =>
      runTool(ctx, [...tool, ...all], { signal, env: { ...env, APT_CONFIG: file } }),
    );
  const result = await run(dpkgOptions(root).map((option) => `DPkg::Options:: "${option}";`));
  if (!(await needsOwnDpkg(ctx, result))) return result;
  // A recursive installation would hand dpkg a temporary folder of this machine.
  return run([`DPkg::Chroot-Directory "${root}/";`, 'DPkg::Install::Recursive "false";']);
}

/** All that apt is told under a root. It reads no other configuration, the root's or this machine's. */
async function settingsOf(ctx: Context, root: string): Promise<string[]> {
  if (/["\n]/.test(root))
    throw new TrueupError(
      'INVALID_OPTION',
      'apt cannot work in a root whose path holds a quote or a line break.',
    );
  const folder = '/etc/apt/apt.conf.d';
  const names = await machineOf(ctx).list(await realPathOf(ctx, folder, { follow: true }));
  const parts = [...names].flatMap(([name, { type }]) =>
    type !== 'directory' && /^[\w:-]+([\w.:-]*\.conf)?$/.test(name) ? `${folder}/${name}` : [],
  );
  const files = await Promise.all(
    [...parts, '/etc/apt/apt.conf'].map((path) => ctx.use(Host).readFile(ctx, path)),
  );
  return [
    ...files.flatMap((file) => safeSettings(file?.toString() ?? '')),
    `Dir "${root}/";`,
    `Dir::State::status "${root}/var/lib/dpkg/status";`,
    'Dir::Etc::parts "/dev/null";',
    'Dir::Etc::main "/dev/null";',
  ];
}

/** Before apt or dpkg writes: makes the folders that they need, and sees that those are in the root. */
export async function prepareRoot(ctx: Context): Promise<void> {
  const { root, machine } = ctx.use(Host);
  if (root === '/') return;
  await refuseLinksOut(ctx, [...STATE_DIRS, ...LOGS, ...INSTALL_DIRS]);
  for (const path of STATE_DIRS)
    await machine.makeDirectory(ctx, await realPathOf(ctx, path, { follow: true }));
}

/** How the lines start with which apt and dpkg say what they are doing. */
const PROGRESS = [
  /^(\(?Reading|Building|The following|Suggested|Recommended|Need to get|After this|Fetched| ) /,
  /^(Selecting|Preparing|Preconfiguring|Unpacking|Setting up|Removing|Purging|Processing) /,
  /^(\d+ (upgraded|not fully)|(Get|Hit|Ign):\d|Use 'apt|\S+ (is already the|set to manually))/,
];

/** At most 30 lines from `start` on. It marks a cut before them, which may be in mid-sentence. */
const excerpt = (lines: readonly string[], start = lines.length - 30): string[] =>
  start > 0
    ? ['(earlier lines are left out)', ...lines.slice(start, start + 30)]
    : lines.slice(0, 30);

/** The reason for a failure, on whichever stream dpkg or a maintainer script gave it. */
export function describeFailure(program: string, result: ProgramResult): string {
  const linesOf = (text: string): string[] => text.split(/[\r\n]+/).filter(Boolean);
  const said = linesOf(result.stdout).filter((line) => !PROGRESS.some((one) => one.test(line)));
  const errors = linesOf(result.stderr);
  // The first error is the cause, and those of the packages that depend on that one follow at length.
  const cause = errors.findIndex((line) => /^(dpkg[\w-]*: (?!warning)|E: )/.test(line));
  const fromCause = excerpt(errors, cause < 0 ? undefined : cause - 10);
  const { detail } = programFailed(program, { ...result, stdout: '', stderr: '' });
  return [detail, ...excerpt(said), ...fromCause].join('\n');
}

export function throwIfLocked({ stderr }: ProgramResult): void {
  if (/Could not get lock|locked by another process/.test(stderr))
    throw new TryAgainLater('Another program is using the package database.');
}

/** What a tool printed, if it succeeded. */
export function stdoutOrThrow(program: string, result: ProgramResult): string {
  throwIfLocked(result);
  if (result.status !== 0) throw new TrueupError('TASK_FAILED', describeFailure(program, result));
  return result.stdout;
}
