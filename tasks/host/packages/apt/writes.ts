// Has apt and dpkg change the host.
import { TrueupError, type Context } from '../../../../src/index.js';
import { Host } from '../../system/host.js';
import type { ProgramResult } from '../../system/machine.js';
import {
  bare,
  InstallFailure,
  type InstalledPackage,
  type InstallRequest,
  type RemovalOptions,
} from '../manager.js';
import { findUnfinished, hasJournal, queryAll } from './database.js';
import {
  describeFailure,
  NO_SERVICES,
  prepareRoot,
  runApt,
  runDpkg,
  settingsToOptions,
  stdoutOrThrow,
  throwIfLocked,
} from './run-apt.js';
import { withInstallArguments } from './simulation.js';
import { runAptGet } from './unmet-dependencies.js';
import { withSources } from './staging.js';

const KEEP_CONFIGURATION = ['--force-confdef', '--force-confold'];

const INSTALLING = [
  '--yes',
  '--no-remove',
  ...settingsToOptions(...KEEP_CONFIGURATION.map((option) => `DPkg::Options::=${option}`)),
  // With a terminal of its own, dpkg's errors are lost among its progress.
  ...settingsToOptions('DPkg::Use-Pty=false'),
];

const POLICY_PATH = '/usr/sbin/policy-rc.d';

/** It refuses only for trueup, so one that a killed run leaves behind does no harm. */
const POLICY = `#!/bin/sh
# trueup puts this here while it installs packages from outside this root.
[ -z "$${NO_SERVICES}" ] || exit 101
exit 104
`;

/**
 * Runs `work` so that a maintainer script in a root starts no service, which would be a process of
 * this machine. A root that has a policy of its own keeps it.
 */
async function withoutServices<T>(ctx: Context, work: () => Promise<T>): Promise<T> {
  const host = ctx.use(Host);
  if (host.root === '/' || !(await host.stat(ctx, '/usr/sbin', { follow: true }))) return work();
  const policy = await host.stat(ctx, POLICY_PATH);
  const isOurs = async (): Promise<boolean> =>
    (await host.readFile(ctx, POLICY_PATH))?.toString() === POLICY;
  if (policy && !(await isOurs())) return work();
  await host.writeFile(ctx, POLICY_PATH, POLICY, { mode: 0o755 });
  try {
    return await work();
  } finally {
    if (!ctx.signal.aborted && (await isOurs())) await host.removeFile(ctx, POLICY_PATH);
  }
}

export async function updateLists(ctx: Context): Promise<void> {
  await prepareRoot(ctx);
  const result = await withSources(ctx, (sources) =>
    runApt(ctx, ['apt-get', ...sources, 'update']),
  );
  stdoutOrThrow('apt-get update', result);
}

/** Does what apt will not: merges dpkg's journal, and runs triggers that are pending. */
async function resumeDpkg(ctx: Context, unfinished: readonly InstalledPackage[]): Promise<void> {
  const hasTriggers = unfinished.some((one) => one.unfinished?.startsWith('triggers-'));
  if (!hasTriggers && !(await hasJournal(ctx))) return;
  // If a package cannot be configured yet, apt tries it again, and reports it.
  await runDpkg(ctx, [...KEEP_CONFIGURATION, '--configure', '--pending']);
}

const runInstall = (
  ctx: Context,
  requests: readonly InstallRequest[],
  options: readonly string[],
): Promise<ProgramResult> =>
  withInstallArguments(ctx, requests, (args) => runAptGet(ctx, [...options, ...args]));

export async function download(ctx: Context, requests: readonly InstallRequest[]): Promise<void> {
  await prepareRoot(ctx);
  await withoutServices(ctx, async () => resumeDpkg(ctx, await findUnfinished(ctx)));
  stdoutOrThrow('apt-get', await runInstall(ctx, requests, ['--yes', '--download-only']));
}

export async function install(ctx: Context, requests: readonly InstallRequest[]): Promise<void> {
  await prepareRoot(ctx);
  const unfinished = await findUnfinished(ctx);
  // apt configures what is unpacked by itself, but takes what is half unpacked for installed.
  const torn = unfinished.filter((one) => one.unfinished === 'half-installed' && !one.held);
  const again = torn.map(
    ({ provider }) =>
      requests.find(({ name }) => bare(name) === bare(provider)) ?? { name: provider },
  );
  const result = await withoutServices(ctx, async () => {
    await resumeDpkg(ctx, unfinished);
    if (again.length > 0) {
      const redone = await runInstall(ctx, again, [...INSTALLING, '--reinstall']);
      if (redone.status !== 0 && again.some((one) => requests.includes(one))) return redone;
    }
    const first = await runInstall(ctx, requests, INSTALLING);
    const lacksSome = first.status !== 0 && /is not installed|--fix-broken/.test(first.stderr);
    if (!lacksSome || unfinished.length === 0) return first;
    // An interrupted installation has unpacked a package, and not yet what that needs.
    const repair = await runInstall(ctx, [], [...INSTALLING, '--fix-broken']);
    return repair.status === 0 ? runInstall(ctx, requests, INSTALLING) : repair;
  });
  throwIfLocked(result);
  if (result.status !== 0)
    throw new InstallFailure(describeFailure('apt-get install', result), failedPackages(result));
}

/** dpkg lists each by its name, or by the path of its file. */
function failedPackages({ stderr }: ProgramResult): string[] {
  const list = /^Errors were encountered while processing:((?:\n .*)+)/m.exec(stderr)?.[1] ?? '';
  // apt numbers the files of a large installation.
  const names = list.matchAll(/^ (?:.*\/apt-dpkg-install-\w+\/\d+-|.*\/)?([^_:\n]+)/gm);
  return [...names].flatMap(([, name]) => name ?? []);
}

/** With dpkg, which unlike apt never removes dependants. */
export async function remove(
  ctx: Context,
  packages: readonly InstalledPackage[],
  { purge, force }: RemovalOptions,
): Promise<void> {
  await prepareRoot(ctx);
  const action = [...(force ? ['--force-depends'] : []), purge ? '--purge' : '--remove'];
  const keys = packages.map(({ key }) => key);
  const result = await withoutServices(ctx, () => runDpkg(ctx, [...action, ...keys]));
  throwIfLocked(result);
  if (result.status !== 0) await selectAgain(ctx, keys);
  if (result.stderr.includes('dependency problems prevent removal'))
    throw new TrueupError('DELETE_REFUSED', describeFailure('dpkg', result));
  stdoutOrThrow('dpkg', result);
}

/** dpkg deselects a package before it tries, so `apt-get dselect-upgrade` would remove one that stays. */
async function selectAgain(ctx: Context, keys: readonly string[]): Promise<void> {
  const intact = await queryAll(
    ctx,
    '${db:Status-Status} ${Package}:${Architecture}\n',
    ctx.signal,
  );
  const lines = [...intact.matchAll(/^installed (.+)/gm)].flatMap(([, full = '']) =>
    keys.includes(full) || keys.includes(bare(full)) ? `${full} install\n` : [],
  );
  if (lines.length > 0) await runDpkg(ctx, ['--set-selections'], lines.join(''));
}
