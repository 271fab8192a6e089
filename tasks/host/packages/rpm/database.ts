// What is installed, according to rpm.
import type { Context } from '../../../../src/index.js';
import { programFailed, readTool, runTool } from '../../system/programs.js';
import type { InstalledPackage, RemovalEffects } from '../manager.js';
import { readLocked, readProtected } from './configuration.js';
import { checkVersion, meetsVersion, splitName, withoutNative } from './names.js';
import { findDatabase, withDatabase } from './root.js';

/** One installed version of a package, for one architecture. */
interface Build {
  /** `NAME-VERSION-RELEASE.ARCH`, with the epoch if it has one. */
  readonly key: string;
  /** Canonical. */
  readonly name: string;
  readonly version: string;
  readonly held: boolean;
  readonly whyEssential: string | undefined;
}

/** A build that goes by a name, and the version that it has under that name. */
interface Provider {
  readonly build: Build;
  readonly version: string | undefined;
  readonly isVirtual?: boolean;
}

interface Database {
  readonly builds: readonly Build[];
  /** By canonical or virtual name. The last to be installed comes first. */
  readonly providers: ReadonlyMap<string, readonly Provider[]>;
}

export const VERSION_FORMAT = '%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}';
export const KEY_FORMAT = `%{NAME}-${VERSION_FORMAT}.%{ARCH}`;
const FORMAT = `%{INSTALLTID}\t%{NAME}\t%{ARCH}\t${VERSION_FORMAT}[\t%{PROVIDENAME} %{PROVIDEVERSION}]\n`;

const readKernel = (ctx: Context): Promise<{ release: string; native: string }> =>
  ctx.share('host kernel', async (signal) => {
    const text = await readTool(ctx, ['uname', '-rm'], { signal });
    const [release = '', native = ''] = text.trim().split(' ');
    return { release, native };
  });

export const canonicalName = async (ctx: Context, name: string): Promise<string> =>
  splitName(name).architecture ? withoutNative(name, (await readKernel(ctx)).native) : name;

/** What rpm prints for all installed packages. It is empty if the host has no database. */
export async function queryAll(ctx: Context, format: string, signal: AbortSignal): Promise<string> {
  const database = await findDatabase(ctx);
  if (database === undefined) return '';
  const query = async (rpm: readonly string[], env: Record<string, string>): Promise<string> => {
    const result = await runTool(ctx, [...rpm, '-qa', `--queryformat=${format}`], { env, signal });
    // rpm may exit with 0 from a database that it could not read.
    if (result.status !== 0 || /^error: /m.test(result.stderr)) throw programFailed('rpm', result);
    return result.stdout;
  };
  return withDatabase(ctx, database, query, signal);
}

const readDatabase = (ctx: Context): Promise<Database> =>
  ctx.share('host rpm packages', async (signal) => {
    const [text, { release, native }, protectedNames, locked] = await Promise.all([
      queryAll(ctx, FORMAT, signal),
      readKernel(ctx),
      readProtected(ctx),
      readLocked(ctx),
    ]);
    const rows = text.split('\n').map((line) => line.split('\t'));
    const builds: Build[] = [];
    const [real, foreign, virtual] = [new Index(), new Index(), new Index()];
    for (const row of rows.sort(([a], [b]) => Number(b) - Number(a))) {
      const [, name = '', architecture = '', version = '', ...provides] = row;
      // An imported signing key is listed as a package without an architecture.
      if (name === '' || name === 'gpg-pubkey') continue;
      const isRunning =
        provides.some((one) => /-uname-r /.test(one) && one.endsWith(` ${release}`)) ||
        (name.startsWith('kernel') &&
          release === `${version.replace(/^\d+:/, '')}.${architecture}`);
      const whyProtected = protectedNames.has(name) ? 'dnf lists it as protected.' : undefined;
      const build = {
        key: `${name}-${version}.${architecture}`,
        name: withoutNative(`${name}.${architecture}`, native),
        version,
        held: locked.has(name),
        whyEssential: isRunning ? 'It belongs to the running kernel.' : whyProtected,
      };
      builds.push(build);
      real.add(build.name, { build, version });
      foreign.add(name, { build, version });
      for (const [other = '', provided] of provides.map((one) => one.split(' ')))
        virtual.add(other, { build, version: provided || undefined, isVirtual: true });
    }
    return { builds, providers: new Map([...virtual, ...foreign, ...real]) };
  });

class Index extends Map<string, Provider[]> {
  add(name: string, provider: Provider): void {
    this.set(name, [...(this.get(name) ?? []), provider]);
  }
}

/**
 * Of several versions, it reports the declared one, else the last to be installed. Its `key` lists
 * the builds of the declared version, else all, with spaces between them.
 */
export async function findInstalled(
  ctx: Context,
  name: string,
  declared?: string,
): Promise<InstalledPackage | undefined> {
  if (declared !== undefined) checkVersion(name, declared);
  const all = (await readDatabase(ctx)).providers.get(await canonicalName(ctx, name)) ?? [];
  const matching = all.filter(
    ({ version }) => version && declared && meetsVersion(version, declared),
  );
  const [first, ...others] = matching.length > 0 ? matching : all;
  if (!first) return undefined;
  const builds = [first, ...others]
    .map(({ build }) => build)
    .filter(({ name }) => name === first.build.name);
  const whyEssential = builds.find((build) => build.whyEssential)?.whyEssential;
  return {
    provider: first.build.name,
    isVirtual: first.isVirtual === true,
    version: first.version,
    unfinished: undefined,
    held: first.build.held,
    essential: whyEssential !== undefined,
    whyEssential,
    key: [...new Set(builds.map(({ key }) => key))].join(' '),
  };
}

export const keysOf = ({ key }: InstalledPackage): string[] => key.split(' ');

export const isStillInstalled = async (
  ctx: Context,
  installed: InstalledPackage,
): Promise<boolean> =>
  (await readDatabase(ctx)).builds.some(({ key }) => keysOf(installed).includes(key));

/** The packages that rpm names as the reason why it will not erase others. */
export const dependantsIn = (stderr: string): string[] =>
  [...stderr.matchAll(/ is needed by \(installed\) (\S+)$/gm)].map(([, key = '']) => key);

/** It takes one process for each level of dependants. rpm never installs a substitute. */
export async function effectsOfRemoving(
  ctx: Context,
  names: readonly string[],
): Promise<RemovalEffects> {
  const [{ builds }, database] = await Promise.all([readDatabase(ctx), findDatabase(ctx)]);
  const going = builds.filter(({ name }) => names.includes(name));
  if (database === undefined || going.length === 0) return { dependants: [], substitutes: [] };
  await withDatabase(ctx, database, async (rpm, env) => {
    for (;;) {
      const argv = [...rpm, '--erase', '--test', ...going.map(({ key }) => key)];
      const result = await runTool(ctx, argv, { env });
      if (result.status === 0) return;
      const keys = dependantsIn(result.stderr);
      const more = builds.filter((build) => keys.includes(build.key) && !going.includes(build));
      if (more.length === 0) throw programFailed('rpm', result);
      going.push(...more);
    }
  });
  const dependants = new Set(going.map(({ name }) => name).filter((name) => !names.includes(name)));
  return { dependants: [...dependants], substitutes: [] };
}
