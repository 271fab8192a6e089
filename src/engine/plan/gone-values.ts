// What a plan refuses, and says, about outputs that are returned only once.
import { TrueupError } from '../../core/errors.js';
import { isWithin, parsePath } from '../../core/paths.js';
import { mayWrite } from '../../model/task-options.js';
import { classOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import { isKnown } from '../../values/scan.js';
import type { Taken } from '../observe/observation.js';
import { placesOf } from '../observe/once/places.js';
import { describeSources } from '../observe/once/taken.js';
import type { OutputResolver } from '../observe/task-resolver.js';
import type { Run } from '../run/run.js';
import type { Decision } from './planned-task.js';

/** Throws if the object lacks a value that is gone, or if carrying out the decision takes one. */
export function refuseIfValueIsGone(decision: Decision): void {
  const { taken = [], lifecycle } = decision.observation;
  if (!decision.changes || !mayWrite(lifecycle)) return;
  for (const one of taken) {
    const why = one.gone.length > 0 && whyNeeded(decision, one);
    if (why) throw valueIsGone(one, why, decision.observation.actual !== undefined);
  }
}

function whyNeeded(decision: Decision, { path, trail, standing }: Taken): string | undefined {
  const { action, changes, refreshedBy, observation } = decision;
  if (!observation.actual) return 'the object has to be created';
  if (action === 'replace') return 'the object has to be replaced';
  if (standing === 'missing') return 'the object is not known to have been given it';
  if (standing === 'outdated') return 'the object was last given another value or declaration';
  const segments = parsePath(path);
  const { shownOnRefresh = [] } = classOf(observation.node.task) as typeof Task;
  if (refreshedBy.length > 0 && shownOnRefresh.includes(String(segments[0])))
    return 'its refresh needs it';
  const isSent = changes?.records.some(
    (one) =>
      (isWithin(segments, one.segments) || isWithin(one.segments, segments)) &&
      !isKnown(one.difference?.node.expected),
  );
  const steers = action !== undefined && trail.some(({ field }) => field.setting);
  return isSent || steers ? 'writing the object needs it' : undefined;
}

function valueIsGone({ path, gone }: Taken, why: string, exists: boolean): TrueupError {
  const keys = [...new Set(gone.map(({ node }) => node.key))].join(' and ');
  const byRefresh = gone.every(({ node, field }) =>
    (classOf(node.task) as typeof Task).renewedOnRefresh?.includes(field),
  );
  const orRefresh = byRefresh ? ', or change a task in its refreshOn' : '';
  const cures = [
    `Have ${keys} return a new one: remove what it made, so that it is created again${orRefresh}.`,
    `Or declare ${path} without it.`,
    ...(exists ? [`To leave what is there, add { ignore: [${JSON.stringify(path)}] }.`] : []),
  ];
  return new TrueupError(
    'OUTPUT_MISSING',
    `${path} takes ${describeSources(gone)}, which is returned only once and is not stored. ` +
      `This run does not have it, and ${why}.`,
    { hint: cures.join(' ') },
  );
}

/** A task that the run leaves out can never get a value that the run makes. */
export function noteLeftOutTakers({ graph, tasks, reporter }: Run, resolver: OutputResolver): void {
  if (tasks.length === graph.nodes.length) return;
  const selected = new Set(tasks.map(({ node }) => node));
  for (const node of graph.nodes) {
    if (!node.takesOnce || node.options.absent || selected.has(node)) continue;
    const lost = placesOf(graph, node)
      .flatMap(({ sources }) => sources)
      .filter((one) => resolver.availability(one.node.task, one.field) === 'pending');
    if (lost.length === 0) continue;
    reporter.notice(
      `It is left out, so it will never get ${describeSources(lost)}, which only this run returns.`,
      node.key,
    );
  }
}
