// An engine that never wrote, or never deleted, would keep the five rules. These checks fail it.
import { textsOf } from '../story/build-stack.js';
import { isWritten, type Declared } from '../story/source.js';
import { addressOf, describeItem, refersTo, type Item } from '../world/world.js';
import type { Ledger } from './ledger.js';
import { codesOf } from './possible.js';
import type { Finding, Run } from './run.js';

/** After a calm run that succeeded, the world is as declared. */
export function* checkConverged(ledger: Ledger, run: Run, planted: string): Generator<Finding> {
  if (!run.calm || !run.succeeded || run.scope.destroy) return;
  // `renamedFrom` follows the recorded ID, and may move an object to a label that another task names.
  if (run.hasDuplicates && run.tasks.some(({ renamedFrom }) => renamedFrom)) return;
  const ours = ledger.of(run.who);
  const objectsOf = (task: Declared) => ledger.world.items.filter((item) => ours.names(task, item));
  const isTrue = (task: Declared, item: Item) => {
    const expected = {
      value: task.value,
      zone: task.zone,
      port: task.port,
      ...textsOf(task, planted),
    };
    const refers = (field: 'parent' | 'link') =>
      !task[field]?.included ||
      task.ignore === field ||
      objectsOf(task[field]).some((one) => refersTo(item, field, one));
    return (
      refers('parent') &&
      refers('link') &&
      Object.entries(expected).every(
        ([field, value]) => value === undefined || field === task.ignore || item[field] === value,
      )
    );
  };
  for (const task of run.tasks.filter(isWritten)) {
    const converged = task.absent
      ? !task.address || !ours.objectOf(task)
      : objectsOf(task).some((item) => isTrue(task, item));
    if (!converged)
      yield {
        kind: 'live/diverged',
        text: `the run succeeded, and ${task.name} is not as declared`,
      };
  }
}

/** After a calm prune that succeeded, what the stack certainly owns and dropped is gone. */
export function* checkPruned(ledger: Ledger, run: Run): Generator<Finding> {
  if (!run.calm || !run.succeeded || !run.prunes) return;
  const { world } = ledger;
  const ours = ledger.of(run.who);
  const declared = run.tasks.filter((task) => !run.scope.destroy || !isWritten(task));
  const recorded = world.items.filter((item) => ours.keysOf(item).size > 0);
  // Of two objects that one task may stand for, one is left over.
  const isSpare = (task: Declared, item: Item) =>
    isWritten(task) &&
    recorded.some(
      (twin) =>
        twin !== item &&
        ours.owned.has(twin.id) &&
        ours.names(task, twin) &&
        twin.zone === task.zone &&
        item.zone !== task.zone &&
        task.ignore !== 'zone',
    );
  const left = recorded.filter((item) =>
    declared.every((task) => !ours.names(task, item) || isSpare(task, item)),
  );
  const hasReason = (item: Item) =>
    !ours.owned.has(item.id) ||
    ours.mayProtect(item) ||
    !!ledger.visibleTo(run.who)?.keysOf(item).size ||
    ledger.visibleTo(run.who)?.perhapsContainers.has(addressOf(item)) ||
    world.usersOf(item).some((user) => user !== item);
  // The engine goes by the declaration where `find` gives no parent, or a creation was overtaken.
  const isAssumedWithin = (task: Declared) => {
    const parent = task.parent && ours.objectOf(task.parent);
    const liesElsewhere = (item: Item) =>
      !item.parent || (parent && !refersTo(item, 'parent', parent));
    return (
      task.parent &&
      left.some((item) => ours.names(task, item) && liesElsewhere(item) && hasReason(item))
    );
  };
  // Whatever stays may hold others back through its recorded dependencies, which the world does not show.
  const isKept = (item: Item) =>
    run.result!.undeclared.some(({ task }) => ours.keysOf(item).has(task));
  const heldBack =
    declared.some((task) => !isWritten(task)) ||
    run.tasks.some(isAssumedWithin) ||
    left.some((item) => hasReason(item) && ours.mayOwn(item) && isKept(item)) ||
    // The entry of a protected object stays, even if another task names that object by now.
    recorded.some((item) => ours.mayProtect(item) && isKept(item));
  const item = heldBack ? undefined : left.find((one) => !hasReason(one));
  if (item)
    yield {
      kind: 'live/leftOver',
      text: `${describeItem(item)} is owned and no longer declared, and was not deleted`,
    };
}

/** `second` repeats `first`, which succeeded. */
export function* checkIdle(first: Run, second: Run): Generator<Finding> {
  // An absent task with an object under each of its two keys deletes one in each run.
  const hadTwo = ({ absent, renamedFrom, address, key }: Declared) =>
    absent &&
    renamedFrom &&
    !address &&
    first.writes.some(({ op, item }) => op === 'delete' && item.marker?.task === key);
  if (second.tasks.some(hadTwo)) return;
  // One task may ask of an object what another task of the stack undoes.
  const contradicts =
    second.hasDuplicates && codesOf(second.error).every((code) => code === 'VALIDATION_FAILED');
  if ((second.error && !contradicts) || second.writes.length > 0 || second.plan?.hasChanges)
    yield { kind: 'live/secondRun', text: 'a second run had something to do, or failed' };
}
