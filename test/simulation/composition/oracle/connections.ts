// What lies behind a connection that waits is not read too early, and not lost unseen.
import type { Finding } from '../../oracle/run.js';
import type { Item, Write } from '../../world/world.js';
import { isStarting } from '../task-types.js';
import { checkCounted, isProtected } from './deletions.js';
import { isShownLost, type Ledger } from './ledger.js';
import { describe, type Run } from './run.js';

/** For each call to a host, also in a plan. A destroy may try one, since it will wait for nothing. */
export function* checkCall(host: Item, run: Pick<Run, 'options' | 'meddled'>): Generator<Finding> {
  if (isStarting(host) && !run.meddled && !run.options.destroy)
    yield { kind: 'connect/early', text: `${describe(host)} was called before it was ready` };
}

/** For a row that goes along with its host. */
export function* checkLoss(ledger: Ledger, run: Run, write: Write): Generator<Finding> {
  const { item } = write;
  const what = describe(item);
  if (isProtected(ledger, run, write))
    yield { kind: 'connect/protected', text: `${what} is protected, and went with its host` };
  if (!ledger.owned.has(item.id)) return;
  if (run.options.destroy)
    yield { kind: 'connect/order', text: `${what} was not deleted before its host` };
  else if (!isShownLost(run, item))
    yield { kind: 'connect/unshown', text: `${what} went with its host, and is not in the plan` };
  yield* checkCounted(ledger, run);
}
