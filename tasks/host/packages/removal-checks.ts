// What keeps a package from being removed.
import { TrueupError, type Context } from '../../../src/index.js';
import type {
  InstalledPackage,
  InstallRequest,
  PackageManager,
  RemovalEffects,
} from './manager.js';
import { atFault, plannedOutlook, unlessToolFailed } from './outlook.js';
import { checkPaths } from './path-checks.js';
import { runNotes } from './run-notes.js';

/** What a removal has to allow for, since another package takes its place. */
export interface Succession {
  /** Whether it leaves dependants, whose needs the successor will meet. */
  readonly leavesDependants: boolean;
  /** The real paths of the directories that tasks need, and that the successor ships too. */
  readonly directories: readonly string[];
}

const refusal = (why: string, hint: string): TrueupError =>
  new TrueupError('DELETE_REFUSED', why, { hint });

/** Refuses unless the package that a task names may go. `doomed` names all that the run removes. */
export async function checkRemoval(
  ctx: Context,
  manager: PackageManager,
  installed: InstalledPackage,
  { name, purge, doomed }: { name: string; purge: boolean; doomed: readonly string[] },
): Promise<Succession> {
  const { provider } = installed;
  if (provider !== (await manager.canonicalName(ctx, name)))
    throw refusal(
      `It is a virtual name that ${provider} provides.`,
      `Declare ${provider} instead.`,
    );
  refuseIfFixed(manager, installed);
  const directories = await checkPaths(ctx, manager, installed, purge);
  (await runNotes(ctx)).hasRemovals = true;
  const leavesDependants = await checkDependants(ctx, manager, provider, doomed);
  await checkNewDependants(ctx, manager, provider, doomed);
  return { leavesDependants, directories };
}

function refuseIfFixed(manager: PackageManager, installed: InstalledPackage): void {
  const { essential, whyEssential = 'It is essential to the system.', held, provider } = installed;
  if (essential) throw refusal(whyEssential, 'Run trueup forget to leave it be.');
  // dpkg ignores a hold on a package that it is asked for by name.
  if (held) throw refusal('It is on hold.', `Run ${manager.releaseCommand(provider)} first.`);
}

/** Refuses if a package that stays needs this one, unless a successor will do for it. */
async function checkDependants(
  ctx: Context,
  manager: PackageManager,
  name: string,
  doomed: readonly string[],
): Promise<boolean> {
  const together = await effectsOfAll(ctx, manager, doomed.includes(name) ? doomed : [name]);
  if (together?.dependants.length === 0 && together.substitutes.length === 0) return false;
  const { displaced } = await plannedOutlook(ctx, manager);
  if (displaced.includes(name)) {
    const other = displaced.find((one) => !doomed.includes(one));
    if (other === undefined) return true;
    throw refusal(
      `It cannot make way, since ${other} would have to go too.`,
      `Remove ${other} too, or first.`,
    );
  }
  const { dependants, substitutes } = await manager.effectsOfRemoving(ctx, [name]);
  const other = dependants.find((one) => !doomed.includes(one));
  if (other !== undefined)
    throw refusal(`It is needed by the package ${other}.`, `Remove ${other} too, or first.`);
  // No substitute is needed if this run also removes the package that wants one.
  if (!substitutes.some((one) => together?.substitutes.includes(one) ?? true)) return false;
  throw refusal(
    'It is needed by a package that has no other installed to stand in for it.',
    `Install ${substitutes.join(', ')} first.`,
  );
}

/** Refuses if a package that the plan installs will need this one, or take it for one of a choice. */
async function checkNewDependants(
  ctx: Context,
  manager: PackageManager,
  name: string,
  doomed: readonly string[],
): Promise<void> {
  const { planned, attempted } = await runNotes(ctx);
  if (ctx.phase !== 'plan' || planned.size === 0 || attempted.size > 0) return;
  const { possible, displaced, incoming, assumptions } = await plannedOutlook(ctx, manager);
  if (possible.length === 0 || displaced.includes(name)) return;
  /** The requests that fare otherwise without these packages, if any do. */
  const affectedBy = (names: readonly string[]): Promise<readonly InstallRequest[] | undefined> =>
    ctx.share(`host installation without ${names.join(' ')}`, async () => {
      const without = await installedAmong(ctx, manager, names);
      if (without.length === 0) return undefined;
      const effects = await manager.effectsOfInstalling(ctx, possible, { ...assumptions, without });
      if (effects.problem) return atFault(effects.problem, possible);
      return effects.incoming?.some((one) => !incoming.includes(one)) ? possible : undefined;
    });
  // One simulation clears all that the run removes, unless the system will not remove them together.
  const together = affectedBy(doomed.includes(name) ? doomed : [name]);
  if (!(await together.catch((error: unknown) => unlessToolFailed(error) ?? possible))) return;
  const [first, ...more] = (await affectedBy([name])) ?? [];
  if (!first) return;
  const dependant = more.length > 0 ? 'a package that' : `${first.name}, which`;
  throw refusal(
    `It is needed by ${dependant} is to be installed.`,
    'Leave it installed, or declare another package that meets that need.',
  );
}

/** Of the packages that this one takes along, those that the run prunes. They have to go first. */
export async function findPrunedDependants(
  ctx: Context,
  manager: PackageManager,
  name: string,
): Promise<string[]> {
  const { pruned } = await runNotes(ctx);
  if (ctx.phase !== 'plan' || pruned.size === 0) return [];
  const effects = await effectsOfAll(ctx, manager, [name]);
  return effects?.dependants.filter((one) => pruned.has(one)) ?? [];
}

async function installedAmong(
  ctx: Context,
  manager: PackageManager,
  names: readonly string[],
): Promise<string[]> {
  const found = await Promise.all(names.map((name) => manager.findInstalled(ctx, name)));
  return names.filter((name, index) => found[index]?.provider === name);
}

/** One query for all that a run removes. Undefined if the system will not remove them together. */
const effectsOfAll = (
  ctx: Context,
  manager: PackageManager,
  names: readonly string[],
): Promise<RemovalEffects | undefined> =>
  ctx.share(`host removal of ${names.join(' ')}`, async () => {
    const installed = await installedAmong(ctx, manager, names);
    if (installed.length === 0) return { dependants: [], substitutes: [] };
    return manager.effectsOfRemoving(ctx, installed).catch(unlessToolFailed);
  });
