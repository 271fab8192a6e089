import { TrueupError } from '../../core/errors.js';
import { getKey } from '../../core/objects.js';
import { siteOf } from '../../core/site.js';
import { suggest } from '../../core/text.js';
import { sidesOf } from '../../diff/build-changes.js';
import { rootNode, type Sides } from '../../diff/change-set.js';
import type { Plain } from '../../diff/display/plain.js';
import { present } from '../../diff/display/present.js';
import { overlay } from '../../diff/overlay.js';
import type { Node } from '../../graph/graph.js';
import type { NamedOutput } from '../../model/stack-output.js';
import { secret } from '../../values/output.js';
import type { TaskResolver } from '../../values/resolve.js';
import { isKnown, visitTasks } from '../../values/scan.js';
import type { TaskOutcome } from '../apply/outcome.js';
import { resolveValue } from '../observe/resolve-value.js';
import { createResolver } from '../observe/task-resolver.js';
import { plannedChange } from '../plan/steps.js';
import type { Redactor } from '../run/redactor.js';
import type { Run } from '../run/run.js';

/** A stack's named outputs at the end of an apply. */
export interface ResolvedOutputs {
  readonly shown: Readonly<Record<string, Plain>>;
  readonly real: (name: string) => unknown;
}

type OutputServices = Pick<Run, 'graph' | 'pinned' | 'redactor' | 'otherOutputs'>;
type OutcomeOf = (node: Node) => TaskOutcome | undefined;

/** A value, or as a clause, why there is none. */
type Attempt<T> = T | string;

/**
 * `outcomeOf` is missing if nothing was applied. This never throws, since an output that fails must
 * not hide the result of the writes.
 */
export function resolveOutputs(
  run: OutputServices,
  named: readonly NamedOutput[],
  outcomeOf: OutcomeOf | undefined,
): ResolvedOutputs {
  const { redactor } = run;
  // All are resolved before any is shown, since one may hold the secret of another.
  const resolved = named.map((output) => ({
    ...output,
    sides: outcomeOf
      ? attempt(redactor, () => resolveOutput(run, output, outcomeOf))
      : 'nothing was applied',
  }));
  const values = new Map<string, () => unknown>();
  const shown: Record<string, Plain> = {};
  for (const { name, trace, sides } of resolved) {
    const value =
      typeof sides === 'string' ? sides : attempt(redactor, () => valueOf(redactor, name, sides));
    shown[name] = typeof value === 'string' ? { $: 'unavailable', reason: value } : value.shown;
    values.set(name, () => {
      if (typeof value !== 'string') return value.real;
      throw new TrueupError('OUTPUT_MISSING', `The output ${name} has no value: ${value}.`, {
        site: siteOf(trace),
        hint: 'Apply the tasks that it takes from.',
      });
    });
  }
  const real = (name: string): unknown => {
    const read = values.get(name);
    if (read) return read();
    throw new TrueupError('OUTPUT_MISSING', `This run has no output ${name}.`, {
      hint: suggest(String(name), values.keys()),
    });
  };
  return { shown, real };
}

function attempt<T>(redactor: Redactor, work: () => Attempt<T>): Attempt<T> {
  try {
    return work();
  } catch (error) {
    const why = error instanceof TrueupError ? error.detail : String(error);
    return redactor.text(
      why.replace(/^[A-Z](?=[a-z ])/, (first) => first.toLowerCase()).replace(/\.$/, ''),
    );
  }
}

function valueOf(redactor: Redactor, name: string, sides: Sides): { real: unknown; shown: Plain } {
  const root = rootNode(sides);
  const expected = getKey(present(root, sides.expected) as object, name);
  const change = { path: name, actual: undefined, expected, reason: '' };
  const real = getKey(overlay(root, 'merged') as object, name);
  return { real, shown: plannedChange(redactor, change).expected };
}

function resolveOutput(
  run: OutputServices,
  { name, value }: NamedOutput,
  outcomeOf: OutcomeOf,
): Attempt<Sides> {
  let obstacle: string | undefined;
  visitTasks(value, name, (task) => {
    const node = run.graph.nodeOf(task);
    obstacle ??= node && whyUnavailable(node, outcomeOf(node));
  });
  if (obstacle) return obstacle;
  const { table, resolved } = resolveValue(name, value, resolverOf(run, outcomeOf));
  for (const one of resolved.secrets) run.redactor.learn(one, true);
  if (!isKnown(resolved.values)) return 'what it takes from was not applied';
  return sidesOf(table, undefined, resolved);
}

function whyUnavailable(
  { key, options }: Node,
  outcome: TaskOutcome | undefined,
): string | undefined {
  if (!outcome) return `${key} was left out of this run`;
  if (options.absent) return `${key} is declared absent`;
  if (outcome.status === 'applied') return undefined;
  return `${key} ${outcome.status === 'failed' ? 'failed' : 'was not applied'}`;
}

/** Reads the applied tasks. A field in which another task may have left a secret counts as one. */
function resolverOf(run: OutputServices, outcomeOf: OutcomeOf): TaskResolver {
  const resolver = createResolver(run, (node) => {
    const { status, observation, action } = outcomeOf(node) ?? {};
    return status === 'applied' && observation
      ? { observation, action, outputsPending: false }
      : undefined;
  });
  const read: TaskResolver['read'] = (task, field) => {
    const value = resolver.read(task, field);
    const node = run.graph.nodeOf(task);
    const maybeSecret = node && outcomeOf(node)?.observation?.maybeSecret;
    return maybeSecret?.includes(field) ? secret(value) : value;
  };
  return { ...resolver, read };
}
