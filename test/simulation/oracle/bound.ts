// Rule 4. A reviewed plan binds all that decides what is done, and applies on an untouched world.
import { isDeepStrictEqual } from 'node:util';
import { KINDS } from '../world/kinds.js';
import { addressOf, describeItem, type Write } from '../world/world.js';
import { codesOf } from './possible.js';
import type { Finding, Run } from './run.js';
import { stepThatDestroys } from './shown.js';

const FIELDS = ['label', 'value', 'zone', 'port', 'note', 'password', 'link'] as const;

export function* checkBoundWrite(run: Run, write: Write): Generator<Finding> {
  if (!run.review || run.lostRace(write)) return;
  const { plan, tasks, world } = run.review;
  const { op, item, before, task } = write;
  const finding = (kind: string, text: string): Finding => ({
    kind: `bound/${kind}`,
    text: `${describeItem(item)} ${text}, which the reviewed plan did not show`,
  });
  if (op === 'delete') {
    if (stepThatDestroys(plan, write)) return;
    const meant = tasks.find(({ key, absent }) => key === task && absent)?.address;
    return yield meant && meant !== addressOf(item) && !write.along
      ? finding('identity', `was deleted in place of ${meant}`)
      : finding('deletion', 'was deleted');
  }
  if (op === 'mark') {
    if (!run.allows('adopt', task)) yield finding('adoption', 'was adopted');
    return;
  }
  const step = plan.steps.find((one) => one.task === task && one.action !== 'delete');
  const declared = tasks.find(({ key }) => key === task);
  const followsUp = plan.followUps.some((one) => one.task === task && one.action === 'update');
  if (!declared || !(step || followsUp)) return yield finding('write', 'was written');
  // A copy of the old object, made again under its name, is taken for the one that is replaced.
  const isCopy =
    step?.action === 'replace' &&
    world.some((old) => isDeepStrictEqual({ ...old, id: item.id }, before));
  if (op === 'overwrite' && !isCopy) return yield finding('overwrite', 'was overwritten');
  if (op === 'overwrite') return;
  if (op === 'create' && step?.action === 'update' && !followsUp)
    yield finding('creation', 'was created');

  const changed = FIELDS.filter((field) => item[field] !== before?.[field]);
  // Of a secret, only the plain part beside it is bound.
  const note = declared.secretNote ? (declared.note ?? 'n1') : declared.note;
  const other = changed.find((field) =>
    field === 'note'
      ? item.note?.split(' ')[0] !== note
      : field === 'link' || field === 'password'
        ? !declared[field]
        : item[field] !== declared[field],
  );
  if (other) yield finding('value', `was given another ${other}`);
  if (!before || followsUp || KINDS[item.kind].ships) return;
  // An update is sent without another read, so a writer in mid-run may come first.
  const reviewed = world.find(({ id }) => id === item.id);
  if (step?.action !== 'update') {
    const ownWork = item.marker ? before.marker?.task === task : run.takenForCreated.has(item.id);
    if (!ownWork && !reviewed && run.meddledWith(item))
      yield finding('overwrite', 'was overwritten');
  } else if (!run.meddledWith(item)) {
    const shown = (field: string) => step.changes.find(({ path }) => path === field);
    const unseen = changed.find(
      (field) =>
        !shown(field) ||
        (typeof shown(field)!.actual === 'string' && shown(field)!.actual !== before[field]),
    );
    if (unseen) yield finding('change', `lost its ${unseen}`);
  }
}

export function* checkBound(run: Run): Generator<Finding> {
  if (
    run.review?.fresh &&
    run.calm &&
    !run.shippedTheWrongThing &&
    codesOf(run.error).some((code) => code === 'PLAN_STALE' || code === 'INVALID_PLAN')
  )
    yield {
      kind: 'bound/stale',
      text: 'a plan was refused, though nothing happened since it was saved',
    };
}
