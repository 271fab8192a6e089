import { addTo } from '../core/objects.js';
import { listSome, plural, printable } from '../core/text.js';
import { causeOf } from '../engine/run/log-events.js';
import type { ObjectState, ObjectStatus, Status } from '../engine/status/types.js';
import type { PlannedChange } from '../engine/types.js';
import { describeInstallation } from '../model/ownership.js';
import { alignRows, changeRow, type Row } from './plan/change-lines.js';
import { MIN_GROUP } from './plan/grouping.js';
import { noticeLines } from './plan/remarks.js';
import { splitKey, widest, wrapNames } from './plan/step-names.js';
import { detailOf, painter, type FormatOptions, type Paint } from './style.js';

type Section = readonly [title: string, mark: string, color: Parameters<Paint>[0], counted: string];

/** In the order of the report. What needs attention comes last, where the eye is. */
const SECTIONS: Readonly<Record<ObjectState, Section>> = {
  ok: ['OK', '✓', 'green', 'ok'],
  skipped: ['Skipped', '·', 'dim', 'skipped'],
  undeclared: ['No longer declared', '?', 'cyan', 'no longer declared'],
  missing: ['Missing', '-', 'red', 'missing'],
  drifted: ['Drifted (found → declared)', '~', 'yellow', 'drifted'],
  notReady: ['Not ready', '…', 'yellow', 'not ready'],
  refused: ['A plan would fail', '!', 'red', 'refused'],
  unknown: ['Unknown', '!', 'red', 'unknown'],
};

const STATES = Object.keys(SECTIONS) as ObjectState[];
const NAME_COLUMN = 57;
/** Up to this many objects with nothing below their line are listed one by one. */
const MAX_UNGROUPED = 40;
const MAX_GROUPS = 25;
/** A group names all of its objects up to this many, and past that the first few. */
const [MAX_NAMES, FEW_NAMES] = [60, 3];
const MAX_CHANGES = 12;
const MAX_TARGETS = 4;

interface Style extends Pick<FormatOptions, 'detail'> {
  readonly paint: Paint;
  readonly typeWidth: number;
}

/** A status as text for people. By default, objects that are alike are grouped. */
export function formatStatus(status: Status, options: FormatOptions = {}): string {
  const [paint, detail] = [painter(options), detailOf(options)];
  const types = new Set(status.objects.map(({ task }) => splitKey(task)[0]));
  const style = { paint, detail, typeWidth: widest([...types], 40) };
  const byState = new Map<ObjectState, ObjectStatus[]>();
  for (const object of status.objects) addTo(byState, object.state, object);
  if (detail === 'summary') byState.delete('ok');
  const sections = STATES.map((state) => {
    const objects = byState.get(state);
    return objects ? [`${SECTIONS[state][0]}:`, ...sectionLines(objects, style)] : [];
  });
  const uncompared = 'With no declarations to compare them with, drift cannot be seen.';
  const blocks = [
    titleLines(status, style),
    ...sections,
    noticeLines(status.notices, paint, detail === 'full').flat(),
    [...(status.compared ? [] : [paint('dim', uncompared)]), paint('bold', summaryLine(status))],
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');
}

function titleLines({ stack, targets, inventory }: Status, { paint, detail }: Style): string[] {
  const labels = targets.map(({ connection, label }) => printable(`${connection} ${label}`));
  const isLong = labels.length > MAX_TARGETS && detail !== 'full';
  const reached = isLong ? [plural(labels.length, 'connection')] : labels;
  return [
    [paint('bold', `Stack ${stack}`), ...reached].join(' · '),
    paint('dim', `Inventory: ${printable(inventory)}`),
  ];
}

function summaryLine({ objects, summary }: Status): string {
  const counts = STATES.filter((state) => summary[state] > 0).map(
    (state) => `${summary[state]} ${SECTIONS[state][3]}`,
  );
  const owned = objects.filter((object) => object.owned).length;
  const total = `${plural(objects.length, 'object')}, ${owned} owned`;
  return counts.length > 0 ? `${total}: ${counts.join(', ')}` : total;
}

function sectionLines(objects: readonly ObjectStatus[], style: Style): string[] {
  const isShort = objects.length <= MAX_UNGROUPED && objects.every((one) => !hasBody(one));
  const isFull = style.detail === 'full';
  const groups = isFull || isShort ? objects.map((object) => [object]) : gather(objects, style);
  const shown = isFull || isShort ? groups : groups.slice(0, MAX_GROUPS);
  const rest = groups.slice(shown.length).flat();
  const lines = shown.flatMap((group) => groupLines(group, style));
  if (rest.length === 0) return lines;
  const names = rest.map(({ task }) => splitKey(task).join(' '));
  const more = `  … ${rest.length} more, which --full shows:`;
  return [...lines, style.paint('dim', more), ...nameLines(names, style.paint)];
}

const hasBody = ({ changes, error, notReady }: ObjectStatus): boolean =>
  (changes ?? error ?? notReady) !== undefined;

/** Objects of one type of which the report would say the same. The largest groups come first. */
function gather(objects: readonly ObjectStatus[], { detail }: Style): ObjectStatus[][] {
  const alike = new Map<string, ObjectStatus[]>();
  for (const object of objects) {
    const { task, changes, error, notReady } = object;
    const values = detail === 'summary' ? undefined : changes;
    const said = [splitKey(task)[0], asideOf(object), values, notReady, error && causeOf(error)];
    addTo(alike, JSON.stringify(said), object);
  }
  return [...alike.values()]
    .flatMap((same) => (same.length >= MIN_GROUP ? [same] : same.map((object) => [object])))
    .sort((a, b) => b.length - a.length);
}

function groupLines(group: readonly ObjectStatus[], style: Style): string[] {
  const { paint, typeWidth } = style;
  const first = group[0]!;
  const [, mark, color] = SECTIONS[first.state];
  const [type, name] = splitKey(first.task);
  const what = group.length > 1 ? `${group.length} objects` : name;
  const title = `${mark} ${type.padEnd(typeWidth)}  ${what}`;
  const aside = asideOf(first);
  const gap = ' '.repeat(Math.max(2, NAME_COLUMN - 2 - title.length));
  const names = group.length > 1 ? group.map(({ task }) => splitKey(task)[1]) : [];
  return [
    `  ${paint(color, title)}${aside && gap + paint('dim', printable(aside))}`,
    ...nameLines(names, paint),
    ...bodyLines(first, style),
  ];
}

function nameLines(names: readonly string[], paint: Paint): string[] {
  const lines = names.length > MAX_NAMES ? [listSome(names, FEW_NAMES)] : wrapNames(names);
  return lines.map((line) => `      ${paint('dim', line)}`);
}

function asideOf(object: ObjectStatus): string {
  const { state, owned, owner, reason } = object;
  // Nobody owns an object that does not exist, and nothing is known of one that was not read.
  const exists = state === 'ok' ? reason === undefined : !UNSEEN.includes(state);
  const whose = owner
    ? `belongs to ${describeInstallation(owner)}`
    : exists && !owned && 'not owned';
  return [object.protected && 'protected', whose, reason].filter(Boolean).join(' · ');
}

const UNSEEN: readonly ObjectState[] = ['missing', 'unknown', 'skipped'];

function bodyLines({ state, changes = [], notReady, error }: ObjectStatus, style: Style): string[] {
  const { paint, detail } = style;
  const all = detail === 'summary' ? [] : changes.flatMap((change) => change.shownAs ?? change);
  const shown = detail === 'full' ? all : all.slice(0, MAX_CHANGES);
  const more = all.length - shown.length;
  const label = state === 'notReady' ? '' : 'Not ready: ';
  const hint = detail === 'summary' ? undefined : error?.hint;
  const prose = [
    ...(notReady === undefined ? [] : [label + notReady]),
    ...(error ? [`${error.code}: ${error.detail}`] : []),
    ...(hint === undefined ? [] : [hint]),
  ].flatMap((text) => text.split(/\r?\n/).map((line) => printable(line, '\t')));
  return [
    ...alignRows(shown.map((change) => rowOf(change, style))),
    ...(more > 0 ? [`      ${paint('dim', `… ${plural(more, 'more change')}`)}`] : []),
    ...prose.map((line) => `      ${line}`),
  ];
}

const rowOf = (change: PlannedChange, { paint, detail }: Style): Row =>
  changeRow(change, 'update', paint, detail === 'full');
