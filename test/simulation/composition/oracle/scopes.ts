// Scopes change no plan, and a run writes only what it was asked to manage.
import type { Plan } from '../../../../src/index.js';
import { codesOf } from '../../oracle/possible.js';
import type { Finding } from '../../oracle/run.js';
import type { Write } from '../../world/world.js';
import { SHARED } from '../story.js';
import { describe, type Run } from './run.js';

interface Ending {
  readonly value?: Plan;
  readonly error?: any;
}

/** Which of several errors a plan meets first depends on how long each call takes. */
const gist = ({ value }: Ending): string =>
  value ? JSON.stringify(value, (key, one) => (key === 'scopes' ? undefined : one)) : 'refused';

export function* checkSamePlan(flat: Ending, spread: Ending): Generator<Finding> {
  if (gist(flat) === gist(spread)) return;
  const tell = (one: Ending) => (one.value ? gist(one) : codesOf(one.error).join());
  yield { kind: 'scopes/plan', text: `flat: ${tell(flat)}\nover scopes: ${tell(spread)}` };
}

/** Any run finishes a `createFirst` by deleting the old object, as its plan shows. */
const wasReplaced = ({ before }: Run, { op, item, along }: Write): boolean =>
  op === 'delete' && before.filter(({ label }) => label === (along ?? item).label).length > 1;

export function* checkInReach(run: Run, write: Write): Generator<Finding> {
  const task = run.writer(write);
  const what = describe(write.item);
  if (write.item.label === SHARED)
    yield { kind: 'outputOf/written', text: `${what} is the other stack's` };
  else if (task?.lookup) yield { kind: 'lookup/written', text: `${what} is only looked up` };
  else if (run.isPartial && !run.included.includes(task!) && !wasReplaced(run, write))
    yield { kind: 'scopes/outside', text: `${what} is outside the selection and what it needs` };
}
