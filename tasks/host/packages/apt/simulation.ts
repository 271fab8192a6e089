// Asks apt what it would do.
import type { Context } from '../../../../src/index.js';
import { Host } from '../../system/host.js';
import type { ProgramResult } from '../../system/machine.js';
import { readTool } from '../../system/programs.js';
import {
  bare,
  type Assumptions,
  type InstallEffects,
  type InstallProblem,
  type InstallRequest,
  type RemovalEffects,
} from '../manager.js';
import { withPackageFiles } from '../package-files.js';
import { nativeArchitecture, withoutNative } from './database.js';
import { withAssumedLists, withFetchFolder } from './fresh-lists.js';
import { runApt, settingsToOptions, stdoutOrThrow } from './run-apt.js';
import { runAptGet, unmetLines } from './unmet-dependencies.js';

/** The host's settings may add the removal of unused packages, which nobody has asked for. */
const NO_AUTOREMOVE = settingsToOptions('APT::Get::AutomaticRemove=false');

/** Calls `use` with the arguments of apt-get that install these. */
export const withInstallArguments = <T>(
  ctx: Context,
  requests: readonly InstallRequest[],
  use: (args: string[]) => Promise<T>,
): Promise<T> =>
  withPackageFiles(ctx, requests, (pathOf) => {
    const named = requests.map(({ name, version, source }) => {
      if (source !== undefined) return pathOf(source);
      return version === undefined ? name : `${name}=${version}`;
    });
    const options = ['--allow-downgrades', '--no-install-recommends', ...NO_AUTOREMOVE];
    return use(['install', ...options, ...named.sort()]);
  });

export async function isListed(ctx: Context, name: string): Promise<boolean> {
  const names = await ctx.share('host available packages', async (signal) => {
    if (!(await ctx.use(Host).stat(ctx, '/var/lib/apt/lists'))) return undefined;
    const argv = ['apt-cache', 'pkgnames', '--all-names'];
    const result = await runApt(ctx, argv, { readOnly: true, signal });
    return new Set(stdoutOrThrow('apt-cache', result).split('\n'));
  });
  return names?.has(bare(name)) ?? false;
}

const simulate = (
  ctx: Context,
  requests: readonly InstallRequest[],
  { without = [] }: Assumptions,
  options: readonly string[],
): Promise<ProgramResult> =>
  withInstallArguments(ctx, requests, (args) =>
    runAptGet(ctx, ['--simulate', ...options, ...args, ...without.map((name) => `${name}-`)], {
      readOnly: true,
    }),
  );

export async function effectsOfInstalling(
  ctx: Context,
  requests: readonly InstallRequest[],
  assumptions: Assumptions = {},
): Promise<InstallEffects> {
  const tracing = settingsToOptions('Debug::pkgDepCache::AutoInstall=true');
  const result = await withAssumedLists(ctx, assumptions, (options) =>
    simulate(ctx, requests, assumptions, [...options, ...tracing]),
  );
  if (result.status === 0) {
    return {
      removed: await namesOfSteps(ctx, result.stdout, 'Remv|Purg'),
      incoming: await namesOfSteps(ctx, result.stdout, 'Inst'),
    };
  }
  const problem = unknownIn(result) ?? unmetIn(result);
  if (!problem) stdoutOrThrow('apt-get', result);
  return { problem, removed: [] };
}

const LIST_CONTENTS = `
for deb in "$0"/*.deb "$@"; do
  [ ! -e "$deb" ] || dpkg-deb --fsys-tarfile "$deb" | tar --list --quoting-style=literal --file=-
done`;

/** apt's lists do not say what a package ships, so each is downloaded to a temporary folder. */
export const filesOfInstalling = (
  ctx: Context,
  requests: readonly InstallRequest[],
  assumptions: Assumptions,
): Promise<string[]> =>
  withAssumedLists(ctx, assumptions, (options) =>
    withFetchFolder(ctx, async (cwd) => {
      const steps = stdoutOrThrow('apt-get', await simulate(ctx, requests, assumptions, options));
      const listed = [...steps.matchAll(/^Inst (\S+) (?:\[\S+\] )?\((\S+) (?!.*local-deb)/gm)];
      const names = listed.map(([, name, version]) => `${name}=${version}`);
      const argv = ['apt-get', ...options, 'download', ...names];
      if (names.length > 0)
        stdoutOrThrow('apt-get download', await runApt(ctx, argv, { readOnly: true, cwd }));
      const text = await withPackageFiles(ctx, requests, (pathOf) => {
        const sources = requests.flatMap(({ source }) => source ?? []).map(pathOf);
        return readTool(ctx, ['sh', '-ec', LIST_CONTENTS, cwd, ...sources]);
      });
      return [...text.matchAll(/^\.?\/?(.+?)\/?$/gm)].map(([, path]) => `/${path}`);
    }),
  );

function unknownIn({ stdout, stderr }: ProgramResult): InstallProblem | undefined {
  const unknown =
    /^E: (?:Unable to locate package (\S+)|Package '(.+)' has no .*|Version .* for '(.+)' .*)/gm;
  const errors = [...stderr.matchAll(unknown)];
  if (errors.length === 0) return undefined;
  const names = new Set(errors.map(([, ...groups]) => bare(groups.find(Boolean))));
  const choices = stdout.match(/^Package \S+ is a virtual package provided by:(\n .*)+/gm) ?? [];
  const detail = [...errors.map(([line]) => line), ...choices].join('\n');
  return { kind: 'unknown', detail, culprits: [...names] };
}

function unmetIn({ stdout, stderr }: ProgramResult): InstallProblem | undefined {
  const lines = unmetLines(stdout);
  if (lines === undefined) return undefined;
  // apt names the broken package, which may be far down among the dependencies of a requested one.
  const broken = lines.matchAll(/^ (\S+) :|(?:Conflicts|Breaks): (\S+)/gm);
  const names = new Set([...broken].map(([, own, other]) => bare(own ?? other)));
  const installs = [...stderr.matchAll(/^ +Installing (\S+) as \S+ of (\S+)/gm)];
  for (const name of names)
    for (const [, needed, by] of installs) if (bare(needed) === name) names.add(bare(by));
  const detail = `apt cannot install it, since these dependencies are not met:${lines}`;
  return { kind: 'unmet', detail, culprits: [...names] };
}

async function namesOfSteps(ctx: Context, simulation: string, verbs: string): Promise<string[]> {
  const steps = simulation.matchAll(new RegExp(`^(?:${verbs}) (\\S+)`, 'gm'));
  const names = [...steps].map(([, name = '']) => name);
  const native = names.some((name) => name.includes(':')) ? await nativeArchitecture(ctx) : '';
  return [...new Set(names.map((name) => withoutNative(name, native)))].sort();
}

export async function effectsOfRemoving(
  ctx: Context,
  names: readonly string[],
): Promise<RemovalEffects> {
  const args = [...NO_AUTOREMOVE, '--simulate', 'remove', ...names];
  const text = stdoutOrThrow('apt-get', await runAptGet(ctx, args, { readOnly: true }));
  const removed = await namesOfSteps(ctx, text, 'Remv|Purg');
  return {
    dependants: removed.filter((other) => !names.includes(other)),
    substitutes: await namesOfSteps(ctx, text, 'Inst'),
  };
}
