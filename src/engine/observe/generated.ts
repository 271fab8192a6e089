// Observes a task that holds generated values. What its object has counts as declared, and a value
// is made only in the task's own turn of an apply, after a read that found none.
import { codeOf, messageOf, TrueupError } from '../../core/errors.js';
import { getKey, isNil, isObject } from '../../core/objects.js';
import { isWithin, parsePath } from '../../core/paths.js';
import { generatedPlacesOf } from '../../graph/generated-places.js';
import { isUnconfirmed } from '../../inventory/entry.js';
import { reviveTask } from '../../inventory/stored-tasks.js';
import { mayWrite } from '../../model/task-options.js';
import { generate, mayHaveMade } from '../../values/computed/generated.js';
import { readWhole } from '../../values/computed/text.js';
import type { Resolved } from '../../values/resolve.js';
import { isContent, MemoryContent, toContent } from '../../values/resource.js';
import { announceSecret } from '../../values/secret-listener.js';
import { identityOfEntry, identityOfTask } from '../ownership/entry-matcher.js';
import type { Redactor } from '../run/redactor.js';
import type { Run } from '../run/run.js';
import type { TaskContext } from '../run/task-context.js';
import { isCompared } from './diff.js';
import { findAll, soleMatch } from './find.js';
import { lacksValue, type Held, type Lookup, type Observation } from './observation.js';
import { redeclare, type ResolveOptions } from './resolve-task.js';

/**
 * Each place, with what the object has there, or else with the value that the run has already. With
 * `existenceOnly` it gives all values or nothing, so that a missing one stops no deletion.
 */
export async function readGenerated(
  redactor: Redactor,
  { node, generated }: Pick<Observation, 'node' | 'generated'>,
  actual: Resolved | undefined,
  ctx: TaskContext,
  existenceOnly = false,
): Promise<Held[] | undefined> {
  const held: Held[] = [];
  for (const [index, place] of generatedPlacesOf(node).entries()) {
    const given = place.keys.reduce<unknown>(partAt, actual?.values);
    const reading = ctx.read(() => inMemory(given, ctx.signal));
    const found = await (existenceOnly ? reading.catch(() => undefined) : reading);
    redactor.learn(found, true);
    held.push({ ...place, value: found ?? generated?.[index]?.value });
  }
  return existenceOnly && held.some(lacksValue) ? undefined : held;
}

/**
 * For a task whose object is missing because its identity has changed: adds the values that its
 * former object still has. Once the new one has existed, a value that is taken away is made anew.
 */
export async function inheritGenerated(
  { matcher, redactor, types }: Pick<Run, 'matcher' | 'redactor' | 'types'>,
  lookup: Lookup,
  held: Held[],
  ctx: TaskContext,
): Promise<Held[]> {
  const { node, instance, lifecycle } = lookup;
  if (!mayWrite(lifecycle) || !matcher.byName(lookup).every(isUnconfirmed)) return held;
  const [entry] = matcher
    .byKey(lookup)
    .filter((one) => one.type === node.type && one.secrets && !one.replaced && !one.released)
    .filter((one) => identityOfEntry(one) !== identityOfTask(instance))
    .filter((one) => !isUnconfirmed(one) && matcher.sameSystem(one, lookup))
    .sort((a, b) => b.slot - a.slot);
  if (!entry) return held;
  const former = await reviveTask(entry, types);
  // Its identity may lead to another place by now, as through a link that has moved.
  if ((await ctx.read(() => former.locate?.(ctx))) !== entry.address) return held;
  const matches = await findAll(redactor, former, ctx).catch((error: unknown) => {
    if (codeOf(error) !== 'OCCUPIED') throw error;
    return [];
  });
  const found = await readGenerated(redactor, { node }, soleMatch(former, matches), ctx);
  return held.map((one, index) =>
    lacksValue(one) && entry.secrets?.includes(one.path) ? (found?.[index] ?? one) : one,
  );
}

const partAt = (value: unknown, key: string): unknown =>
  value instanceof Map ? value.get(key) : isObject(value) ? getKey(value, key) : undefined;

/**
 * A copy that outlasts its object, for a replacement. An empty value is none: it is a placeholder,
 * and no password.
 */
async function inMemory(value: unknown, signal: AbortSignal): Promise<unknown> {
  if (isNil(value) || value === '' || (value instanceof Uint8Array && value.length === 0))
    return undefined;
  if (!isContent(value)) return value;
  const bytes = await readWhole(value.pin(), signal);
  // Content that cannot be had is not known to be missing.
  if (!bytes) throw new TrueupError('RESOURCE_UNREADABLE', 'A generated value cannot be read yet.');
  return bytes.length > 0 ? new MemoryContent(bytes) : undefined;
}

/** Whether the values may be from a creation of this task that nobody saw finish. */
export const mayBeOwnValues = ({ generated = [] }: Observation): boolean =>
  generated.every(({ generator, field, value }) =>
    mayHaveMade(generator, field, toContent(value)?.bytesNow()?.toString() ?? ''),
  );

/** Puts the values in their places, and in an apply makes those that the object is to be given. */
export async function withGenerated(
  redactor: Redactor,
  options: ResolveOptions,
  observation: Observation,
  held: readonly Held[],
  ctx: TaskContext,
): Promise<Observation> {
  const { node, lifecycle, actual, unread } = observation;
  const makes = ctx.phase === 'apply' && mayWrite(lifecycle) && !unread && isCompared(observation);
  const ignored = actual ? (node.options.ignore ?? []).map(parsePath) : [];
  const generated: Held[] = [];
  for (const one of held) {
    const isDue = makes && lacksValue(one) && !ignored.some((path) => isWithin(one.keys, path));
    generated.push(isDue ? { ...one, value: await make(redactor, one, ctx) } : one);
  }
  const next = { ...observation, generated };
  if (generated.every(lacksValue)) return next;
  return { ...next, expected: await redeclare(redactor, options, next, generated, ctx) };
}

/** For a later read in a task's turn: keeps what has turned up, and makes what is still missing. */
export async function renewGenerated(
  redactor: Redactor,
  resolver: ResolveOptions['resolver'],
  observation: Observation,
  ctx: TaskContext,
): Promise<Observation> {
  const { generated, actual, taken } = observation;
  // What stands in for a `once` value that is gone would not outlast resolving again.
  if (!generated || taken?.some(({ gone }) => gone.length > 0)) return observation;
  const held = await readGenerated(redactor, observation, actual, ctx);
  return withGenerated(redactor, { resolver }, observation, held ?? generated, ctx);
}

async function make(redactor: Redactor, held: Held, ctx: TaskContext): Promise<unknown> {
  const { generator, field, path } = held;
  const subject = `The function that generates ${path}`;
  let value: unknown;
  try {
    value = await ctx.read(async () => inMemory(await generate(generator, field), ctx.signal));
  } catch (cause) {
    if (cause instanceof TrueupError) throw cause;
    throw new TrueupError('INVALID_VALUE', `${subject} failed: ${messageOf(cause)}`, { cause });
  }
  if (value === undefined) {
    throw new TrueupError('INVALID_VALUE', `${subject} returned nothing, or an empty value.`, {
      hint: 'Have it return the value. An empty one would be made again by each run.',
    });
  }
  redactor.learn(value, true);
  announceSecret(value);
  return value;
}

/** Says that a replacement has a moment in which only the run has the values. */
export function noteCarriedValues({ generated = [] }: Observation, ctx: TaskContext): void {
  const paths = generated.flatMap((one) => (lacksValue(one) ? [] : one.path));
  if (paths.length === 0) return;
  ctx.notice(
    `The new object gets ${paths.join(', ')} from the old. If the run ends after the deletion and before the creation, that is lost, and is generated anew.`,
  );
}
