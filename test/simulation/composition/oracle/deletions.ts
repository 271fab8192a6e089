// What a task deletes is shown, counted, the stack's own and not protected.
import type { Finding } from '../../oracle/run.js';
import type { Write } from '../../world/world.js';
import { nameIn } from '../source.js';
import type { Ledger } from './ledger.js';
import { describe, type Run } from './run.js';

/** The object that a `createFirst` leaves behind is not the one that its task protects. */
export function isProtected(ledger: Ledger, run: Run, { item }: Write): boolean {
  const task = run.task(item.label);
  const isDeclared = task?.protect && run.objectOf(task, run.before)?.id === item.id;
  return !!isDeclared || ledger.protected.has(item.id);
}

export function* checkCounted(ledger: Ledger, run: Run): Generator<Finding> {
  const { maxDeletes = Infinity } = run.conditions;
  const counted = run.writes.filter(
    ({ op, along, item: { id } }) => op === 'delete' && (!along || ledger.owned.has(id)),
  );
  if (counted.length > maxDeletes)
    yield {
      kind: 'shown/maxDeletes',
      text: `${counted.length} are gone, over a limit of ${maxDeletes}`,
    };
}

export function* checkDeletion(ledger: Ledger, run: Run, write: Write): Generator<Finding> {
  const { item } = write;
  const what = describe(item);
  const stepsIn = run.plans.map(({ steps, followUps }) =>
    [...steps, ...followUps].filter(({ task }) => nameIn(task) === item.label),
  );
  if (stepsIn.flat().some((step) => 'unread' in step && step.unread))
    yield { kind: 'connect/unread', text: `${what} was deleted by a step that had not read it` };
  else if (!stepsIn.every((steps) => steps.some(({ action }) => /delete|replace/.test(action))))
    yield { kind: 'shown/identity', text: `${what} was deleted, and is not in the plan` };
  const isSaidToStay = run.plans.some(({ notices }) =>
    notices.some(({ task, message }) => task === write.task && /old object stays/.test(message)),
  );
  if (isSaidToStay)
    yield { kind: 'shown/stays', text: `${what} was deleted, and the plan said that it stays` };
  if (isProtected(ledger, run, write))
    yield { kind: 'ours/protected', text: `${what} is protected` };
  if (!ledger.perhapsOwned.has(item.label!) && !run.writer(write)?.absent)
    yield { kind: 'ours/foreign', text: `${what} is not the stack's, or was last looked up` };
  yield* checkCounted(ledger, run);
}
