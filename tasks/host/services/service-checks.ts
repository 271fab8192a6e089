// What the plan of a `Service` refuses, drops and adds.
import { TrueupError, type ChangeSet, type Context } from '../../../src/index.js';
import { invalid, refuseRemovals } from '../system/errors.js';
import { describeType, occupied } from '../system/paths.js';
import { notePlannedContents } from '../files/planned-contents.js';
import { refuseContradiction } from './declared-units.js';
import { addLinkChanges, checkEnabling, listLinks, whyNotEnabled } from './links/plan-links.js';
import { readLinks } from './links/read-links.js';
import type { UnitLinks } from './links/unit-links.js';
import { checkMasking, checkUnmasking, isMasked, noSuchUnit } from './masks.js';
import { addWork } from './running/plan-runs.js';
import { isMask } from './unit-files.js';
import { isTemplate, UNIT_DIR } from './unit-names.js';
import { linkQueryFor, type UnitFields, type UnitState, type WantedUnit } from './unit-state.js';
import { newTextOf } from './unit-text.js';

type Changes = ChangeSet<UnitFields>;

/** Resolves to the unit's links, as its files will ask for them. */
export async function checkService(
  ctx: Context,
  wanted: WantedUnit,
  state: UnitState,
  changes: Changes,
): Promise<UnitLinks> {
  const { id, unit, enabled, running, masked } = wanted;
  refuseRemovals(changes);
  if (running === true && isTemplate(id))
    throw invalid('A template cannot run.', 'Declare an instance of it, such as app@main.');
  if ((await newTextOf(changes)) === '')
    throw invalid(
      'unit is empty, and systemd takes an empty unit file for a mask.',
      'Give it contents, leave it out to use the unit of a package, or declare { masked: true }.',
    );
  if (masked === true)
    refuseContradiction({ unit: !!unit, enabled: enabled === true, running: running === true });
  if (changes.has('running') && state.active === undefined) {
    ctx.notice('No systemd is running for this host, so it is neither started nor stopped.');
    changes.drop('running');
  }
  if (!ctx.provisional) await refuseImpossible(ctx, wanted, state, changes);
  if (changes.values.masked === true) await checkMasking(ctx, id);
  const newFile = changes.values.unit && new Map([[`${UNIT_DIR}/${id}`, changes.values.unit]]);
  const links = newFile
    ? await readLinks(ctx, { ...linkQueryFor(wanted), changes: newFile })
    : state.links;
  checkLinks(ctx, wanted, state, links, changes);
  await notePlannedContents(ctx, `${UNIT_DIR}/${id}`, changes.values.unit);
  await addWork(ctx, wanted, state, changes);
  return links;
}

async function refuseImpossible(
  ctx: Context,
  wanted: WantedUnit,
  state: UnitState,
  changes: Changes,
): Promise<void> {
  const { id } = wanted;
  if (!changes.actual && !wanted.unit) throw noSuchUnit(id);
  const { unit, enabled, running, masked } = changes.values;
  const entry = state.links.facts.files.at(UNIT_DIR, id);
  const unmasks = masked === false && isMasked(state.file);
  // An empty unit file also masks a unit. Writing the declared contents ends that.
  const unmaskedByWrite = unit && state.file === 'masked' && entry?.type === 'file';

  if (unmasks && !unit)
    await checkUnmasking(ctx, id, wanted.enabled === true || wanted.running === true);
  if (isMasked(state.file) && (unit || enabled || running) && !unmasks && !unmaskedByWrite) {
    throw new TrueupError('OCCUPIED', `The unit ${id} is masked.`, {
      hint: 'If it is meant to run, declare { masked: false }.',
    });
  }
  if (unit && entry && entry.type !== 'file' && !(unmasks && isMask(entry)))
    throw occupied(`${UNIT_DIR}/${id} is a ${describeType(entry.type)}.`);
}

function checkLinks(
  ctx: Context,
  wanted: WantedUnit,
  state: UnitState,
  links: UnitLinks,
  changes: Changes,
): void {
  const { enabled } = changes.values;
  if (enabled === true) {
    const why = whyNotEnabled(state.file, links);
    if (why) ctx.notice(`The unit is ${why}, so it cannot be enabled or disabled.`);
    if (why) changes.drop('enabled');
    else if (links.facts.isForeseen) checkEnabling(links);
  } else if (enabled === false) {
    if (links.foreign.length > 0)
      ctx.notice(`Disabling it also removes ${listLinks(links.foreign)}.`);
  } else if (wanted.masked !== true) {
    const repairs = wanted.enabled === true;
    if (repairs ? state.enabled : links.isEnabled) addLinkChanges(ctx, changes, links, { repairs });
  }
}
