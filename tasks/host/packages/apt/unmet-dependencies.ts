// While an installed package lacks a dependency, apt resolves nothing at all. That is the state
// between the removal of a package and the installation of its successor, and a run may be killed
// there. So apt is shown a copy of the database without the dependencies that are not met.
import type { Context } from '../../../../src/index.js';
import { Host } from '../../system/host.js';
import type { ProgramResult } from '../../system/machine.js';
import { bare } from '../manager.js';
import { DATABASE } from './database.js';
import { runApt, settingsToOptions } from './run-apt.js';

/** The lines of apt's report of unmet dependencies, each after a line break. */
export const unmetLines = (stdout: string): string | undefined =>
  /^The following packages have unmet dependencies:((?:\n .*)+)/m.exec(stdout)?.[1];

/** `PACKAGE DEPENDENCY` for each one in a report. A choice of several goes by its first. */
function unmetPairs(report: string): Set<string> {
  const pairs = new Set<string>();
  let owner = '';
  for (const [, name, needed] of report.matchAll(/^ (?:(\S+) :)? +(?:Pre-?)?Depends: (\S+)/gm)) {
    owner = name ?? owner;
    pairs.add(`${bare(owner)} ${bare(needed)}`);
  }
  return pairs;
}

function withoutUnmet(status: string, unmet: ReadonlySet<string>): string {
  let owner = '';
  const fields = /^(Package|Depends|Pre-Depends): (.*)\n/gm;
  return status.replace(fields, (line, field: string, value: string) => {
    if (field === 'Package') owner = value;
    if (field === 'Package') return line;
    const met = value.split(', ').filter((one) => !unmet.has(`${owner} ${one.split(/[ :]/)[0]}`));
    return met.length > 0 ? `${field}: ${met.join(', ')}\n` : '';
  });
}

/** Runs apt-get to install or remove, also on a host where some package lacks a dependency. */
export async function runAptGet(
  ctx: Context,
  args: readonly string[],
  options: { readonly readOnly?: boolean } = {},
): Promise<ProgramResult> {
  const result = await runApt(ctx, ['apt-get', ...args], options);
  if (result.status === 0 || !result.stderr.includes('--fix-broken')) return result;
  const host = ctx.use(Host);
  const [check, status] = await Promise.all([
    runApt(ctx, ['apt-get', '--simulate', 'check'], { readOnly: true }),
    host.readFile(ctx, `${DATABASE}/status`),
  ]);
  const unmet = unmetPairs(unmetLines(check.stdout) ?? '');
  if (!status || unmet.size === 0) return result;
  const copy = Buffer.from(withoutUnmet(status.toString('latin1'), unmet), 'latin1');
  return host.machine.withTempFile('status', [copy], (file) => {
    // apt would lock the folder of the copy. Told not to, it leaves dpkg to lock the real database.
    const settings = [`Dir::State::status=${file}`, 'Debug::NoLocking=true'];
    const noCache = ['Dir::Cache::pkgcache=', 'Dir::Cache::srcpkgcache='];
    return runApt(
      ctx,
      ['apt-get', ...settingsToOptions(...settings, ...noCache), ...args],
      options,
    );
  });
}
