// Installing with dnf, and erasing with rpm.
import { TrueupError, type Context } from '../../../../src/index.js';
import { machineOf } from '../../system/host.js';
import type { ProgramResult } from '../../system/machine.js';
import { programFailed, readTool, runTool, tailOf } from '../../system/programs.js';
import {
  InstallFailure,
  type Assumptions,
  type InstallEffects,
  type InstalledPackage,
  type InstallProblem,
  type InstallRequest,
  type RemovalOptions,
} from '../manager.js';
import { withPackageFiles } from '../package-files.js';
import {
  canonicalName,
  dependantsIn,
  findInstalled,
  isStillInstalled,
  keysOf,
} from './database.js';
import { specOf, splitName } from './names.js';
import { configurationCopies, restoreConfiguration } from './packaged-files.js';
import { withRealRoot, withTempRoot, type ToolRoot } from './root.js';
import { checkedForLock, orThrow, withDnf, withDryDnf, type Dnf } from './run-dnf.js';
import { isResolved, parseTable } from './table.js';

/** dnf fetches missing lists when it installs, so a plan that lacks some cannot tell what will fail. */
const CANNOT_TELL = /no cache for|Ignoring repositories/;

function withSpecs<T>(
  ctx: Context,
  requests: readonly InstallRequest[],
  use: (specs: string[]) => Promise<T>,
): Promise<T> {
  return withPackageFiles(ctx, requests, (pathOf) =>
    use(
      requests.map((one) => (one.source === undefined ? specOf(one) : pathOf(one.source))).sort(),
    ),
  );
}

/** dnf reads a name that it does not know as NAME-VERSION, which would never count as installed. */
async function findMisread(
  ctx: Context,
  requests: readonly InstallRequest[],
  incoming: readonly string[],
): Promise<InstallProblem | undefined> {
  for (const { name: full } of requests) {
    const { name } = splitName(full);
    const [, start] = /^(.+?)-\d[^-]*(-[^-]+)?$/.exec(name) ?? [];
    if (start === undefined || incoming.includes(name)) continue;
    if (incoming.includes(start) || (incoming.length === 0 && (await findInstalled(ctx, start))))
      return {
        kind: 'unknown',
        detail: `dnf takes it for a version of ${start}.`,
        culprits: [full],
      };
  }
  return undefined;
}

export async function effectsOfInstalling(
  ctx: Context,
  requests: readonly InstallRequest[],
  assumptions: Assumptions = {},
): Promise<InstallEffects> {
  // dnf 4 resolves a transaction only for root.
  if (!(await machineOf(ctx).describe()).isRoot) return { removed: [] };
  const simulate = (specs: string[]): Promise<ProgramResult> =>
    withDryDnf(ctx, (dnf) => dnf('--assumeno', 'install', '--allowerasing', ...specs), assumptions);
  const result = await withSpecs(ctx, requests, simulate);
  const text = result.stdout + result.stderr;
  if (isResolved(result)) {
    const { incoming, removed } = parseTable(result.stdout);
    return {
      problem: await findMisread(ctx, requests, incoming),
      removed: await Promise.all(removed.map((name) => canonicalName(ctx, name))),
      incoming,
    };
  }
  if (CANNOT_TELL.test(text)) return { removed: [] };
  const unknown = [...text.matchAll(/(?:No match|filtering) for argument: (.+)/g)].map(
    ([, spec]) => spec,
  );
  if (unknown.length > 0 || text.includes('no enabled repositories')) {
    const missing = requests.filter((one) => unknown.length === 0 || unknown.includes(specOf(one)));
    const culprits = missing.map(({ name }) => name);
    return { problem: { kind: 'unknown', detail: tailOf(result).trim(), culprits }, removed: [] };
  }
  // dnf names a package as NAME-VERSION-RELEASE.ARCH.
  const named = [...result.stderr.matchAll(/(\S+)-[^-\s]+-[^-\s]+\.\w+/g)].map(([, name]) => name);
  const culprits = requests
    .map(({ name }) => name)
    .filter((name) => named.includes(splitName(name).name));
  const detail = `dnf cannot install it.${tailOf(result)}`;
  return { problem: { kind: 'unmet', detail, culprits }, removed: [] };
}

export const filesOfInstalling = (
  ctx: Context,
  requests: readonly InstallRequest[],
  assumptions: Assumptions,
): Promise<string[]> =>
  withSpecs(ctx, requests, async (specs) => {
    const files = specs.filter((spec) => spec.startsWith('/'));
    const ofListed = async (dnf: Dnf): Promise<string> => {
      const { stdout } = await dnf('--assumeno', 'install', '--allowerasing', ...specs);
      const isRequested = (name: string): boolean =>
        requests.some((one) => splitName(one.name).name === name);
      const listed = [
        ...specs.filter((spec) => !files.includes(spec)),
        ...parseTable(stdout).incoming.filter((name) => !isRequested(name)),
      ];
      if (listed.length === 0) return '';
      const result = await dnf('repoquery', '--latest-limit=1', '-l', ...listed);
      orThrow('dnf repoquery', result);
      return result.stdout;
    };
    const ofFiles = ({ path, env }: ToolRoot): Promise<string> =>
      readTool(ctx, ['rpm', `--dbpath=${path}`, '-qlp', '--nomanifest', ...files], { env });
    const texts = await Promise.all([
      withDryDnf(ctx, ofListed, assumptions),
      files.length > 0 ? withTempRoot(ctx, [], ofFiles) : '',
    ]);
    return texts.join('\n').match(/^\/.*/gm) ?? [];
  });

export const updateLists = (ctx: Context): Promise<void> =>
  withDnf(ctx, async (dnf) => {
    const strictly = ['--setopt=skip_if_unavailable=False', '--assumeyes', '--refresh'];
    orThrow('dnf makecache', await dnf(...strictly, 'makecache'));
  });

export const download = (ctx: Context, requests: readonly InstallRequest[]): Promise<void> =>
  withSpecs(ctx, requests, (specs) =>
    withDnf(ctx, async (dnf) => {
      const options = ['--allowerasing', '--downloadonly'];
      orThrow('dnf install', await dnf('--assumeyes', 'install', ...options, ...specs));
    }),
  );

/** dnf names a package whose signature it does not accept by its file, `NAME-VERSION-….rpm`. */
const rejectedIn = (stderr: string): string[] =>
  [...stderr.matchAll(/([^\s/(]+?)-\d[^\s-]*(?:-[^\s-]+)?\.rpm\b(?!\w)/g)].flatMap(
    ([, name]) => name ?? [],
  );

export const install = (ctx: Context, requests: readonly InstallRequest[]): Promise<void> =>
  withSpecs(ctx, requests, (specs) =>
    withDnf(ctx, async (dnf) => {
      // No option keeps dnf from removing what a package obsoletes, so it is asked first.
      let trial = await dnf('--assumeno', 'install', ...specs);
      // Declining also declines the key of a repository whose lists are signed.
      if (/repomd\.xml (GPG|OpenPGP|PGP) signature/.test(trial.stderr)) {
        await dnf('--assumeyes', 'makecache');
        trial = await dnf('--assumeno', 'install', ...specs);
      }
      if (!isResolved(trial)) orThrow('dnf install', trial);
      const { removed } = parseTable(trial.stdout);
      if (removed.length > 0) {
        const names = await Promise.all(removed.map((name) => canonicalName(ctx, name)));
        throw new TrueupError('TASK_FAILED', `Installing it would remove ${names.join(', ')}.`, {
          hint: 'Remove that first, or declare it absent.',
        });
      }
      const result = await dnf('--assumeyes', 'install', ...specs);
      await restoreConfiguration(ctx, result);
      const rejected = result.status === 0 ? [] : rejectedIn(result.stderr);
      if (rejected.length > 0)
        throw new InstallFailure(programFailed('dnf install', result).detail, rejected);
      orThrow('dnf install', result);
    }),
  );

/** Unlike dnf, rpm never takes dependants or unused dependencies along, and needs no lists. */
export async function remove(
  ctx: Context,
  packages: readonly InstalledPackage[],
  { purge, force }: RemovalOptions,
): Promise<void> {
  const keys = [...new Set(packages.flatMap(keysOf))];
  const copiesOf = (some: readonly string[]): Promise<string[]> => configurationCopies(ctx, some);
  const [copies, ofEach] = purge
    ? await Promise.all([copiesOf(keys), Promise.all(packages.map((one) => copiesOf(keysOf(one))))])
    : [[], []];
  const result = await withRealRoot(ctx, async ({ path, env }) => {
    const argv = ['rpm', `--root=${path}`, '--erase', ...(force ? ['--nodeps'] : []), ...keys];
    return checkedForLock(await runTool(ctx, argv, { env }));
  });
  if (dependantsIn(result.stderr).length > 0)
    throw new TrueupError('DELETE_REFUSED', `Another package needs it.${tailOf(result)}`);
  const ifGone = async (own: string[], index: number): Promise<string[]> =>
    (await isStillInstalled(ctx, packages[index]!)) ? [] : own;
  const left = result.status === 0 ? copies : (await Promise.all(ofEach.map(ifGone))).flat();
  await Promise.all(left.map((copy) => machineOf(ctx).removeFile(ctx, copy)));
  orThrow('rpm', result);
}
