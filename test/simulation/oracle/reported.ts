// Rule 5. The result says what was written, also by a task that then failed.
import { describeItem } from '../world/world.js';
import type { Finding, Run } from './run.js';

export function* checkReported(run: Run): Generator<Finding> {
  if (run.process.dead) return;
  const { steps = [], ownership = [] } = run.result ?? {};
  const { writes } = run;
  for (const { op, item, task, along } of writes) {
    const reported =
      op === 'mark'
        ? ownership.some((one) => one.task === task) ||
          steps.some((one) => one.task === task && one.written)
        : steps.some((one) => one.task === task && (one.status === 'done' || one.written));
    // A creation that failed, and whose object somebody removed at once, looks like one that did nothing.
    const isUndone =
      op === 'create' &&
      steps.some((one) => one.task === task && one.status === 'failed') &&
      run.log.some(
        (one) => one.by === 'foreigner' && one.op === 'delete' && one.item.id === item.id,
      );
    if (!reported && !along && !isUndone)
      yield {
        kind: 'reported/missing',
        text: `the result does not tell of the ${op} of ${describeItem(item)}`,
      };
  }
  for (const { task, action, status, written, lostWith } of steps) {
    const claimsWrite =
      written === 'yes' || (status === 'done' && ['create', 'update'].includes(action));
    const meddled = run.log.length > writes.length;
    if (claimsWrite && !meddled && !lostWith && !writes.some((write) => write.task === task))
      yield {
        kind: 'reported/invented',
        text: `the result says that ${task} was written, and it was not`,
      };
  }
}
