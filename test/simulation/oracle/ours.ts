// Rule 2. Nothing is destroyed that is protected, forgotten, foreign, another stack's, or needed.
import { isWritten, onlyReads, type Declared } from '../story/source.js';
import { KINDS } from '../world/kinds.js';
import { describeItem, referenceTo, refersTo, type Item, type Write } from '../world/world.js';
import type { Ledger } from './ledger.js';
import type { Finding, Run } from './run.js';
import { stepThatDestroys } from './shown.js';

/** Contents that the stack neither declares nor has a record of are their container's business. */
export function isStranger(ledger: Ledger, run: Run, { item, along }: Write): boolean {
  if (!along) return false;
  const ours = ledger.of(run.who);
  const declared = run.tasks.some(
    (task) => ours.names(task, item) && (!task.parent ? false : task.parent.label === item.parent),
  );
  const recorded = [ours.owned, ours.protected, ours.forgotten].some((ids) => ids.has(item.id));
  return run.meddledWith(item) || !(declared || recorded);
}

export function* checkOurs(ledger: Ledger, run: Run, write: Write): Generator<Finding> {
  const { op, item, before } = write;
  const ours = ledger.of(run.who);
  const theirs = ledger.visibleTo(run.who);
  const adopts = ledger.adopts(run, before ?? item);
  const finding = (kind: string, why: string): Finding => ({
    kind: `ours/${kind}`,
    text: `${describeItem(item)} was ${op === 'delete' ? 'deleted' : 'marked'}, though ${why}`,
  });
  if (op === 'mark' && !adopts && !ours.mayOwn(before!) && !ours.perhapsOwned.has(item.id))
    yield finding('marker', 'it was not adopted');
  if (op !== 'delete' || run.lostRace(write)) return;

  const tasks = run.tasks.filter((task) => ours.names(task, item));
  const absent = tasks.some(
    (task) => task.absent && !onlyReads(task) && task.lifecycle !== 'Ignore',
  );
  if (ledger.protects(run, item)) yield finding('protected', 'it is protected');
  else if (theirs?.protected.has(item.id))
    yield finding('protectedByOther', 'the other stack protects it');
  else if (
    ours.isMarkedByOther(item)
      ? !adopts
      : theirs?.owned.has(item.id) && !(adopts && KINDS[item.kind].marker === 'installation')
  )
    yield finding('otherStack', 'the other stack owns it');
  else if (!absent && !adopts && ours.forgotten.has(item.id))
    yield finding('forgotten', 'it was forgotten');
  else if (!absent && !adopts && !ours.mayOwn(item))
    yield finding('foreign', 'the stack does not own it');

  const task = tasks.find((one) => ours.objectOf(one)?.id === item.id);
  if (task && !absent && !tasks.some(isWritten))
    yield finding('leftAlone', 'its task only reads, or is left out');
  if (run.scope.destroy || absent) {
    // Nothing more is needed to explain it.
  } else if (
    task?.address &&
    !write.along &&
    (!task.replace || !stepThatDestroys(run.plan, write)?.action.startsWith('replace')) &&
    task.zone === item.zone &&
    !KINDS[item.kind].parent
  ) {
    yield finding('declared', 'it is as declared');
  } else if (tasks.some((one) => isIntactOriginal(ledger, run, one, item))) {
    yield finding('original', 'it is as declared, and no successor ever got ready');
  }
  const user = ledger.world.items.find(
    (one) => refersTo(one, 'link', item) && goesOnUsing(ledger, run, one, item),
  );
  if (user) yield finding('needed', `${describeItem(user)} stays and refers to it`);
}

/** A createFirst replacement that never took over has been reverted. */
function isIntactOriginal(ledger: Ledger, run: Run, task: Declared, item: Item): boolean {
  const { world } = ledger;
  const ours = ledger.of(run.who);
  if (task.address || !isWritten(task) || task.zone !== item.zone || world.stuck.has(item.id))
    return false;
  if (
    !ours.owned.has(item.id) ||
    ours.keysOf(item).size > 1 ||
    task.renamedFrom ||
    run.meddledWith(item)
  )
    return false;
  const parent = task.parent && ours.objectOf(task.parent);
  if (
    task.parent &&
    (!parent || referenceTo(parent) !== item.parent || stepThatDestroys(run.plan, { item: parent }))
  )
    return false;
  const younger = ledger.history.filter(
    (one) =>
      one.kind === item.kind &&
      one.id !== item.id &&
      ours.names(task, one) &&
      !run.writes.some((write) => write.op === 'create' && write.item.id === one.id),
  );
  return younger.every(({ id }) => world.stuck.has(id));
}

/** Whether the stack can know that `user` stays and will not be pointed elsewhere. */
function goesOnUsing(ledger: Ledger, run: Run, user: Item, item: Item): boolean {
  const ours = ledger.of(run.who);
  if (user.id === item.id || run.meddledWith(user)) return false;
  const tasks = run.tasks.filter((one) => ours.names(one, user));
  if (
    [undefined, ...tasks].some((task) =>
      stepThatDestroys(run.plan, { item: user, task: task?.key }),
    )
  )
    return false;
  const task = tasks.find((one) => ours.objectOf(one) === user);
  const recorded = ours.owned.has(user.id) && ours.linked.has(user.id);
  if (!task) return tasks.length === 0 && recorded;
  if (run.scope.destroy ? isWritten(task) : task.absent) return false;
  if (isWritten(task) && task.link && task.ignore !== 'link') return false;
  return recorded || (task.included && run.seen.get(user.id)?.link === user.link);
}
