// Asks the package system about many installations at once, and says whose fault a problem is.
import { TrueupError, type Context } from '../../../src/index.js';
import {
  bare,
  type Assumptions,
  type InstallProblem,
  type InstallRequest,
  type PackageManager,
} from './manager.js';
import { runNotes, type Outlook, type PlannedInstall, type RunNotes } from './run-notes.js';

export const isToolFailure = (error: unknown): error is TrueupError =>
  error instanceof TrueupError && error.code === 'TASK_FAILED';

/** For `catch`, where the failure of a tool only means that there is no answer. */
export function unlessToolFailed(error: unknown): undefined {
  if (!isToolFailure(error)) throw error;
}

/** The requests whose names are words of a text, or else all of them. */
function mentionedIn<T extends InstallRequest>(text: string, requests: readonly T[]): T[] {
  const words = new Set(text.split(/[\s:=,'"()]+/).map((word) => word.replace(/\.$/, '')));
  const named = requests.filter(
    ({ name, source }) => words.has(bare(name)) || words.has(source ?? name),
  );
  return named.length > 0 ? named : [...requests];
}

const namedIn = <T extends InstallRequest>(
  culprits: readonly string[],
  requests: readonly T[],
): T[] => requests.filter(({ name }) => culprits.includes(name) || culprits.includes(bare(name)));

/** Whether a tool has failed on certain packages, none of which was asked for. */
export const blamesDependency = (
  { culprits = [] }: Omit<InstallProblem, 'kind'>,
  requests: readonly InstallRequest[],
): boolean => culprits.length > 0 && namedIn(culprits, requests).length === 0;

/** The requests that a problem or a failure is put down to. */
export function atFault<T extends InstallRequest>(
  { detail, culprits = [] }: Omit<InstallProblem, 'kind'>,
  requests: readonly T[],
): T[] {
  const named = namedIn(culprits, requests);
  return named.length > 0 ? named : mentionedIn(detail, requests);
}

function notFound(manager: PackageManager, request: InstallRequest, more = ''): TrueupError {
  const { name, version } = request;
  const wanted = version === undefined ? name : `${name} of version ${version}`;
  return new TrueupError('NOT_FOUND', `${manager.name} knows no package ${wanted}.${more}`, {
    hint:
      'update' in request && request.update
        ? 'Correct it, or declare a Repository that has it.'
        : 'Correct it, or if the package lists are old or missing, set update: true.',
  });
}

const unmet = ({ detail }: InstallProblem): TrueupError =>
  new TrueupError('VALIDATION_FAILED', detail, {
    hint: 'Declare a package or a repository that has what is missing, or drop one of two that conflict.',
  });

/** The error for a package that conflicts with installed ones which stay. */
export class InTheWay extends TrueupError {
  constructor(readonly names: readonly string[]) {
    super(
      'OCCUPIED',
      `It conflicts with what is installed: ${names.join(', ')} would have to be removed.`,
      { hint: 'If that is meant, declare each of those with { absent: true }.' },
    );
  }
}

/** One simulation if all is well. Those at fault are set aside, and the rest tried again. */
export async function survey<T extends InstallRequest>(
  ctx: Context,
  manager: PackageManager,
  requests: readonly T[],
  assumptions: Assumptions = {},
): Promise<Outlook<T>> {
  const refused = new Map<T, TrueupError>();
  for (let possible = requests; possible.length > 0;) {
    const {
      problem,
      removed,
      incoming = [],
    } = await manager.effectsOfInstalling(ctx, possible, assumptions);
    if (!problem) {
      const displacing = await findDisplacing(ctx, manager, possible, removed, assumptions);
      return { possible, refused, displaced: removed, displacing, incoming, assumptions };
    }
    for (const one of atFault(problem, possible)) {
      const isUnknown = problem.kind === 'unknown';
      refused.set(one, isUnknown ? notFound(manager, one, `\n${problem.detail}`) : unmet(problem));
    }
    possible = possible.filter((one) => !refused.has(one));
  }
  return { possible: [], refused, displaced: [], displacing: [], incoming: [], assumptions };
}

/** Asked to keep what it would remove, the system says which requests that does not go with. */
async function findDisplacing<T extends InstallRequest>(
  ctx: Context,
  manager: PackageManager,
  requests: readonly T[],
  removed: readonly string[],
  assumptions: Assumptions,
): Promise<readonly T[]> {
  if (removed.length === 0) return [];
  if (requests.length === 1) return requests;
  const kept = removed.map((name) => ({ name }));
  const { problem } = await manager.effectsOfInstalling(ctx, [...requests, ...kept], assumptions);
  return problem ? atFault(problem, requests) : requests;
}

/** The outlook for all the installations of a plan. Call it only once every task is planned. */
export async function plannedOutlook(
  ctx: Context,
  manager: PackageManager,
): Promise<Outlook<PlannedInstall>> {
  const notes = await runNotes(ctx);
  return (notes.outlook ??= await ctx.share('host package outlook', () =>
    surveyPlan(ctx, manager, notes),
  ));
}

async function surveyPlan(
  ctx: Context,
  manager: PackageManager,
  notes: RunNotes,
): Promise<Outlook<PlannedInstall>> {
  // In one order, so that the answer does not depend on which task was planned first.
  const planned = [...notes.planned.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  const isListed = await Promise.all(
    planned.map(async ({ name, source }) => source !== undefined || manager.isListed(ctx, name)),
  );
  const ofListed = await survey(
    ctx,
    manager,
    planned.filter((_, index) => isListed[index]),
  );
  const unlisted = planned.filter((_, index) => !isListed[index]);
  const missing = unlisted.map((one) => [one, notFound(manager, one)] as const);
  const now = { ...ofListed, refused: new Map([...missing, ...ofListed.refused]) };
  // Old lists prove nothing about what is installed from new ones. Those are worth fetching only if
  // the plan would be refused, or may have to put a removal first.
  const matters = ([one, { code }]: [PlannedInstall, TrueupError]): boolean =>
    notes.hasRemovals || (code !== 'NOT_FOUND' && !one.provisional);
  const repositories = [...notes.repositories.values()];
  const isInDoubt = now.displaced.length > 0 || [...now.refused].some(matters);
  // A repository that is yet to be written may also bring another version of what is listed.
  const needsFresh =
    (isInDoubt && planned.some(({ update }) => update)) ||
    (notes.hasRemovals && repositories.length > 0 && planned.length > 0);
  if (!needsFresh) return now;
  const fresh = survey(ctx, manager, planned, { freshLists: repositories });
  return (await fresh.catch(unlessToolFailed)) ?? now;
}

/** Throws if this task's installation is bound to fail. `doomed` names what is deleted before it. */
export async function checkInstall(
  ctx: Context,
  manager: PackageManager,
  doomed: readonly string[],
): Promise<void> {
  const notes = await runNotes(ctx);
  const { planned, hasUnseen } = notes;
  notes.leaving = doomed;
  const request = planned.get(ctx.task);
  const interrupted = await manager.findInterrupted?.(ctx);
  if (interrupted) {
    const of = interrupted.length > 0 ? ` of ${interrupted.join(', ')}` : '';
    ctx.notice(`An interrupted installation${of} is finished first.`);
  }
  if (!request) return;
  const { refused, displaced, displacing } = await plannedOutlook(ctx, manager);
  const error = refused.get(request);
  const mayBeSupplied = error?.code === 'NOT_FOUND' ? request.update : hasUnseen;
  if (error && !mayBeSupplied && !request.provisional) throw error;
  if (!displacing.includes(request)) return;
  const staying = displaced.filter((name) => !doomed.includes(name));
  if (staying.length === 0)
    return ctx.notice(`It conflicts with what is removed before it: ${displaced.join(', ')}.`);
  if (!request.provisional) throw new InTheWay(staying);
  ctx.notice(`It will fail, unless a task before it ends its conflict with ${staying.join(', ')}.`);
}
