// What a plan says of a unit's links.
import { posix } from 'node:path';
import {
  ABSENT,
  joinPath,
  resource,
  TrueupError,
  type ChangeSet,
  type Context,
} from '../../../../src/index.js';
import { invalid } from '../../system/errors.js';
import { addressOfService } from '../declared-units.js';
import { UNIT_DIR } from '../unit-names.js';
import type { UnitLinks } from './unit-links.js';

/** Units in these states have no file of their own that systemctl could link. */
const NEVER_ENABLED = ['generated', 'transient', 'alias'];

/** A plan shows it as known after apply. */
const NOT_KNOWN_YET = resource.lazy(() => undefined);

export const listLinks = (paths: Iterable<string>): string =>
  [...paths].map((path) => `${UNIT_DIR}/${path}`).join(', ');

/** The state that keeps a unit from being enabled, if any. `state` is what `is-enabled` says now. */
export function whyNotEnabled(state: string | undefined, links: UnitLinks): string | undefined {
  const { wanted, present, isForeseen } = links.facts;
  if (!isForeseen) return undefined;
  const byState = [...NEVER_ENABLED, 'static', 'indirect'].find((one) => one === state);
  if (!wanted.hasFile || (!wanted.isComplete && !links.asksForLinks))
    return wanted.hasFile ? undefined : byState;
  // An instance that a package has linked, or a template that is enabled through its instances.
  if ((state === 'static' && present.links.size > 0) || (state === 'indirect' && wanted.problem))
    return state;
  return links.asksForLinks || wanted.problem ? undefined : (byState ?? 'static');
}

/** For a unit that is to be enabled: refuses what `systemctl enable` would. */
export function checkEnabling({ facts: { unit, wanted } }: UnitLinks): void {
  if (!wanted.problem) return;
  throw invalid(
    `The unit ${unit} cannot be enabled: ${wanted.problem}.`,
    'Correct its [Install] section, or enable an instance of a template.',
  );
}

/** systemctl replaces any link but an alias. A unit that goes or is disabled first gives its own up. */
export async function refuseTakenAliases(
  ctx: Context,
  { facts, taken }: UnitLinks,
  doomed: ReadonlySet<string>,
): Promise<void> {
  for (const alias of taken.filter((path) => !path.includes('/'))) {
    const holder = posix.basename(facts.files.at(UNIT_DIR, alias)?.target ?? alias);
    if (facts.declared?.services.get(holder)?.enabled === false) continue;
    if (doomed.has(await addressOfService(ctx, holder))) continue;
    throw new TrueupError(
      'OCCUPIED',
      `The unit ${facts.unit} cannot be enabled: something else is at its alias ${listLinks([alias])}.`,
      {
        hint: 'Declare the unit that has that name with { enabled: false }, or take it out of Alias.',
      },
    );
  }
}

/** For a unit that stays enabled. With `repairs`, missing links count even if [Install] is the same. */
export function addLinkChanges(
  ctx: Context,
  changes: Pick<ChangeSet<object>, 'add'>,
  links: UnitLinks,
  { repairs }: { repairs: boolean },
): void {
  if (!links.facts.isForeseen)
    return changes.add({ path: 'links', expected: NOT_KNOWN_YET, reason: '[Install] may change' });
  if (!repairs && !(links.isTracked && links.hasChanged)) return;
  const { missing, stale } = links.changes;
  const pathOf = (link: string): string => joinPath('links', link, true);
  for (const [link, expected] of missing)
    changes.add({ path: pathOf(link), expected, reason: '[Install] asks for it' });
  for (const [link, actual] of stale)
    changes.add({
      path: pathOf(link),
      actual,
      expected: ABSENT,
      reason: '[Install] no longer asks for it',
    });
  if (links.taken.length > 0)
    ctx.notice(`[Install] asks for ${listLinks(links.taken)}, but something else is there.`);
  if (missing.size > 0 && links.foreign.length > 0)
    ctx.notice(
      `${listLinks(links.foreign)} may have been linked by hand, and stays. systemctl reenable would remove it.`,
    );
}
