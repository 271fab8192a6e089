import { codeOf } from '../../core/errors.js';
import { isNil } from '../../core/objects.js';
import { PathTree } from '../../core/paths.js';
import { sidesOf } from '../../diff/build-changes.js';
import { Changes } from '../../diff/change-set.js';
import { fastEqual } from '../../diff/fast-equal.js';
import { withKind } from '../../diff/reasons.js';
import { fieldsLeftOut } from '../../model/declare.js';
import { ignoredPaths } from '../../model/scopes/class-defaults.js';
import { mayWrite } from '../../model/task-options.js';
import type { Resolved } from '../../values/resolve.js';
import type { Redactor } from '../run/redactor.js';
import type { TaskContext } from '../run/task-context.js';
import {
  isExcused,
  isSkipped,
  lacksValue,
  type AnyObservation,
  type Observation,
} from './observation.js';
import { hasRunAndGone } from './one-off.js';
import { loadContent } from './resolve-task.js';

/** Whether the task has declared values to compare its object with. */
export const isCompared = (observation: AnyObservation): observation is Observation =>
  !isSkipped(observation) &&
  !observation.node.options.absent &&
  !observation.node.implied?.passive &&
  !isExcused(observation) &&
  !hasRunAndGone(observation);

/** Compares a task with its observed object, and passes the changes to its `checkChanges`. */
export function diff(
  redactor: Redactor,
  observation: Observation,
  ctx: TaskContext,
): Promise<Changes> {
  const { actual, expected } = observation;
  // Content that is don't care is never read, however large it is.
  const unloaded = actual?.contents.filter(
    ([field, content]) => !isNil(expected.values[field]) && !content.loadNow(),
  );
  if (!unloaded?.length) return compareAndCheck(redactor, observation, ctx);
  return loadAll(unloaded, ctx).then(() => compareAndCheck(redactor, observation, ctx));
}

async function loadAll(contents: Resolved['contents'], ctx: TaskContext): Promise<void> {
  for (const [, content] of contents) await loadContent(content, ctx);
}

function compareAndCheck(
  redactor: Redactor,
  observation: Observation,
  ctx: TaskContext,
): Promise<Changes> {
  const { instance } = observation;
  if (!instance.checkChanges || fieldsLeftOut(observation.node.task).length > 0)
    return Promise.resolve(compare(redactor, observation, ctx));
  ctx.owned = observation.owned !== undefined;
  ctx.replace = observation.node.options.replace;
  // The hook may edit the changes, so each try gets a new set.
  let changes: Changes;
  const checked = ctx.read(
    () => instance.checkChanges?.(ctx, (changes = compare(redactor, observation, ctx))),
    () => changes,
  );
  if (!observation.wait) return checked;
  // The hook gets as far as its connection, and runs whole in the apply.
  return checked.catch((error: unknown) => {
    if (codeOf(error) !== 'UNKNOWN_VALUE') throw error;
    return changes;
  });
}

/** The write-only members to send again, and those with a `once` value that the object lacks. */
function dueToBeSent({ taken, resends }: Observation): PathTree | undefined {
  if (!taken && !resends) return undefined;
  const due = taken?.filter(({ gone, standing }) => gone.length === 0 && standing !== 'held');
  const paths = due?.flatMap(({ trail }) => trail.find(({ field }) => field.writeOnly)?.path ?? []);
  return PathTree.of([...(paths ?? []), ...(resends?.keys() ?? [])]);
}

/** A task that only reads makes no value, so one that is missing is no change. */
const notGenerated = ({ generated, lifecycle }: Observation): PathTree | undefined =>
  generated && !mayWrite(lifecycle)
    ? PathTree.of(generated.filter(lacksValue).map(({ path }) => path))
    : undefined;

function compare(redactor: Redactor, observation: Observation, ctx: TaskContext): Changes {
  const { actual, expected, entry, wasSecret, maybeSecret, schema, node } = observation;
  const { table } = schema;
  const options = { owned: entry?.paths, ignore: ignoredPaths(node, observation.lifecycle) };
  const resent = ctx.phase === 'verify' ? undefined : dueToBeSent(observation);
  const changes = new Changes(
    actual?.values,
    () => {
      const sides = sidesOf(table, actual, expected, options, [...wasSecret, ...maybeSecret]);
      const dropped = notGenerated(observation);
      if (!resent && !dropped) return sides;
      return { ...sides, pathRules: { ...sides.pathRules, resent, dropped } };
    },
    actual && !observation.resends && fastEqual(table, actual.values, expected.values, true),
  );
  for (const record of changes.records) {
    const { difference, path, shown } = record;
    const why = difference?.kind === 'writeOnly' && observation.resends?.get(path);
    if (why) record.shown = withKind({ ...shown, reason: `sent because ${why}` }, 'writeOnly');
    if (difference?.node.masked) redactor.learn(difference.node.actual, true);
  }
  return changes;
}
