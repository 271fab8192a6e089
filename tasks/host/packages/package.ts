import { resolve } from 'node:path';
import {
  field,
  isKnown,
  t,
  Task,
  task,
  TrueupError,
  TryAgainLater,
  type ChangeSet,
  type Context,
  type Found,
} from '../../../src/index.js';
import {
  effectsOfRemoving,
  filesOf,
  findInstalled,
  hasDependencyProblem,
  install,
  isAvailable,
  canonicalName,
  remove,
} from './apt.js';
import { removedFiles } from './removed-files.js';
import { addressOf, Host } from '../system/host.js';
import { invalid, refuseIfNeeded, refuseRemovals } from '../system/errors.js';
import { statOf } from '../system/paths.js';
import { readTool } from '../system/programs.js';

const packageAddress = async (ctx: Context, name: string): Promise<string> =>
  `${addressOf(await ctx.use(Host).resolve(ctx, '/var/lib/dpkg'))}#${await canonicalName(ctx, name)}`;

const refusal = (why: string, hint: string): TrueupError =>
  new TrueupError('DELETE_REFUSED', why, { hint });

/** About ten seconds in all. The dependant's own removal may have failed, so the wait has an end. */
const REMOVAL_TRIES = 8;

/** A Debian package. A virtual name is met by any installed package that provides it. */
@task('host.Package')
export class Package extends Task {
  static override readonly sideEffects: boolean = true;

  /** Exactly as dpkg reports it. Without it, any installed version will do. */
  @field(t.string) version?: string;
  /** A .deb file on this machine to install from. Its version is then the one that counts. */
  @field(t.string, { setting: true }) source?: string;
  /** Fetch the package lists first, if there is anything to install. */
  @field(t.boolean, { setting: true }) update?: boolean;

  #removals = 0;

  override locate(ctx: Context): Promise<string> {
    return packageAddress(ctx, this.name);
  }

  /** Its files, and if its name is virtual, the package that provides it. */
  override async findNeeds(ctx: Context): Promise<string[]> {
    const installed = await findInstalled(ctx, this.name);
    if (!installed) return [];
    const files = await filesOf(ctx, installed);
    return [await packageAddress(ctx, installed.provider), ...files.map(addressOf)];
  }

  async find(ctx: Context): Promise<Found<Package> | undefined> {
    // To apt, a final dash means "remove".
    if (!/^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?$/.test(this.name)) {
      throw invalid(
        `${JSON.stringify(this.name)} is not the name of a package.`,
        'Give one name, such as nginx, and put any version in the version field.',
      );
    }
    const installed = await findInstalled(ctx, this.name);
    return installed && { version: installed.version };
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Package>): Promise<void> {
    refuseRemovals(changes);
    const { name, source, version, update } = this;
    const installed = changes.actual && (await findInstalled(ctx, name));
    if (installed?.unfinished) {
      const reason = 'its installation did not finish';
      changes.add({ path: 'status', actual: installed.unfinished, expected: 'installed', reason });
    }
    if (!isKnown([source, version, update])) return;
    // apt would take a pattern, or an epoch of 0, but dpkg would never report it.
    if (changes.has('version') && !/^(?!0:)\d[A-Za-z\d.+~:-]*(?<!-)$/.test(version ?? '0')) {
      throw invalid(
        `${JSON.stringify(version)} is not a version as dpkg reports it.`,
        `Copy one from apt-cache policy ${name}, or leave it out to accept any.`,
      );
    }
    if (source !== undefined) await this.#checkSource(ctx, changes, resolve(source));
    if (!changes.changed || ctx.provisional) return;
    if (installed?.held && changes.has('version')) {
      throw new TrueupError('OCCUPIED', `${installed.provider} is on hold, so its version stays.`, {
        hint: `Declare the installed version, or run apt-mark unhold ${installed.provider}.`,
      });
    }
    if (source !== undefined || update || (await isAvailable(ctx, name, version))) return;
    const wanted = version === undefined ? name : `${name} of version ${version}`;
    throw new TrueupError('NOT_FOUND', `apt knows no package ${wanted}.`, {
      hint: 'Correct it, or if the package lists are old or missing, set update: true.',
    });
  }

  async #checkSource(ctx: Context, changes: ChangeSet<Package>, file: string): Promise<void> {
    if (ctx.provisional && !statOf(file)) return;
    const text = await readTool(
      ['dpkg-deb', '--show', '--showformat=${Package} ${Version}', file],
      ctx.signal,
    );
    const [name, version] = text.split(' ');
    if (
      name !== this.name.split(':')[0] ||
      (this.version ?? version) !== version ||
      !file.endsWith('.deb')
    ) {
      throw invalid(
        `${this.source} holds ${text}.`,
        "The source must be a .deb file of this task's package, and of its version if it has one.",
      );
    }
    const actual = changes.actual?.version;
    if (actual !== version)
      changes.add({
        path: 'version',
        actual,
        expected: version,
        reason: 'the version of the source',
      });
  }

  async apply(ctx: Context): Promise<void> {
    const named = this.version === undefined ? this.name : `${this.name}=${this.version}`;
    await install(ctx, {
      argument: this.source === undefined ? named : resolve(this.source),
      update: this.update === true,
    });
  }

  override async checkDelete(ctx: Context, _: object, doomed: ReadonlySet<string>): Promise<void> {
    const installed = await findInstalled(ctx, this.name);
    if (!installed) return;
    const { provider } = installed;
    if (provider !== (await canonicalName(ctx, this.name)))
      throw refusal(
        `It is a virtual name that ${provider} provides.`,
        `Declare ${provider} instead.`,
      );
    if (installed.essential)
      throw refusal('It is essential to the system.', 'Run trueup forget to leave it be.');
    // dpkg ignores a hold on a package that it is asked for by name.
    if (installed.held) throw refusal('It is on hold.', `Run apt-mark unhold ${provider} first.`);
    const files = await filesOf(ctx, installed);
    for (const file of files) refuseIfNeeded(ctx.neededBy(`${addressOf(file)}#shipped`));
    const neededBy = (file: string): string | undefined => ctx.neededBy(addressOf(file));
    if (files.some(neededBy))
      for (const file of await removedFiles(ctx, installed)) refuseIfNeeded(neededBy(file));
    const { dependants, substitutes } = await effectsOfRemoving(ctx, [provider]);
    for (const other of dependants) {
      if (!doomed.has(await packageAddress(ctx, other)))
        throw refusal(`It is needed by the package ${other}.`, `Remove ${other} too, or first.`);
    }
    if (substitutes.length === 0) return;
    // No substitute is needed if this run also removes the package that wants one.
    const prefix = await packageAddress(ctx, '');
    const alsoRemoved = [...doomed].flatMap((one) =>
      one.startsWith(prefix) ? one.slice(prefix.length) : [],
    );
    const { substitutes: still } = await effectsOfRemoving(ctx, [provider, ...alsoRemoved]);
    if (!substitutes.some((one) => still.includes(one))) return;
    throw refusal(
      'It is needed by a package that has no other installed to stand in for it.',
      `Install ${substitutes.join(', ')} first.`,
    );
  }

  override async delete(ctx: Context): Promise<void> {
    const installed = await findInstalled(ctx, this.name);
    if (!installed) return;
    try {
      await remove(ctx, installed);
    } catch (cause) {
      // `checkDelete` has shown that this run removes every dependant, but maybe in a later batch.
      if (!hasDependencyProblem(cause) || ++this.#removals >= REMOVAL_TRIES) throw cause;
      throw new TryAgainLater('A package that needs it is yet to be removed.', { cause });
    }
  }
}
