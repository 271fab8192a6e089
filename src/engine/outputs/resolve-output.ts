// What plans, results and live reads share: a named output as a value, and as it may be shown.
import { milliseconds } from '../../core/duration.js';
import { TrueupError } from '../../core/errors.js';
import { getKey } from '../../core/objects.js';
import { abortable, withTimeout } from '../../core/timers.js';
import { sidesOf } from '../../diff/build-changes.js';
import { rootNode } from '../../diff/change-set.js';
import { specialOf, toPlain, type Plain } from '../../diff/display/plain.js';
import { present } from '../../diff/display/present.js';
import { overlay } from '../../diff/overlay.js';
import type { Graph, Node } from '../../graph/graph.js';
import type { NamedOutput } from '../../model/stack-output.js';
import { secret } from '../../values/output.js';
import type { Resolved, TaskResolver } from '../../values/resolve.js';
import { visitTasks } from '../../values/scan.js';
import type { AnyObservation } from '../observe/observation.js';
import { loadValue, resolveValue, type ResolvedValue } from '../observe/resolve-value.js';
import type { Redactor } from '../run/redactor.js';
import type { Run } from '../run/run.js';

export interface ResolvedOutput {
  readonly resolved: Resolved;
  /** With each task as its ID. */
  real(): unknown;
  /** Call it once all outputs are resolved, since one may hold the secret of another. */
  shown(): Plain;
}

/** Resolves an output, with its resources and texts read. Most need no waiting, and so no timer. */
export async function loadOutput(
  { redactor, reporter, options }: Pick<Run, 'redactor' | 'reporter' | 'options'>,
  { name, value }: NamedOutput,
  resolver: TaskResolver,
): Promise<ResolvedOutput> {
  const first = outputFrom(redactor, name, resolveValue(name, value, resolver));
  const { unreadText, contents } = first.resolved;
  if (!unreadText && contents.every(([, content]) => content.loadNow())) return first;
  const loading = abortable(loadValue(name, value, resolver, reporter.aborting), reporter.aborting);
  const loaded = await withTimeout(loading, milliseconds(options.timeout ?? '10m'));
  return outputFrom(redactor, name, loaded);
}

function outputFrom(
  redactor: Redactor,
  name: string,
  { table, resolved }: ResolvedValue,
): ResolvedOutput {
  redactor.learn(resolved.secrets, true);
  for (const [, content] of resolved.contents) if (content.secret) redactor.learn(content, true);
  const root = (): ReturnType<typeof rootNode> => rootNode(sidesOf(table, undefined, resolved));
  return {
    resolved,
    real: () => getKey(overlay(root(), 'merged') as object, name),
    shown() {
      const plain = toPlain(getKey(present(root(), resolved.values) as object, name));
      return specialOf(plain) !== 'unknown' && redactor.occursIn(plain) ? { $: 'secret' } : plain;
    },
  };
}

/** The first reason that `whyNot` gives for a task that the output takes from. */
export function firstObstacle<T>(
  graph: Graph,
  { name, value }: NamedOutput,
  whyNot: (node: Node) => T | undefined,
): T | undefined {
  let obstacle: T | undefined;
  visitTasks(value, name, (task) => {
    const node = graph.nodeOf(task);
    obstacle ??= node && whyNot(node);
  });
  return obstacle;
}

/** A field in which another task may have left a secret counts as one. */
export const withOthersSecrets = (
  resolver: TaskResolver,
  observationOf: (task: object) => AnyObservation | undefined,
): TaskResolver => ({
  ...resolver,
  read(task, field) {
    const value = resolver.read(task, field);
    return observationOf(task)?.maybeSecret.includes(field) ? secret(value) : value;
  },
});

/** A sentence as a part of another. */
export const asClause = (sentence: string): string =>
  sentence.replace(/^[A-Z](?=[a-z ])/, (first) => first.toLowerCase()).replace(/\.$/, '');

/** What `work` returns, or as a clause, why it failed. */
export function attempt<T>(redactor: Redactor, work: () => T | string): T | string {
  try {
    return work();
  } catch (error) {
    return whyFailed(redactor, error);
  }
}

export const whyFailed = (redactor: Redactor, error: unknown): string =>
  asClause(redactor.text(error instanceof TrueupError ? error.detail : String(error)));

export const unavailable = (reason: string): Plain => ({ $: 'unavailable', reason });

/** Whether a shown value has a mask anywhere in it. */
export const isMasked = (shown: Plain): boolean =>
  specialOf(shown) === 'secret' ||
  (typeof shown === 'object' && shown !== null && Object.values(shown).some(isMasked));
