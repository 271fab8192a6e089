import { TrueupError } from '../../core/errors.js';
import { siteOf } from '../../core/site.js';
import { suggest } from '../../core/text.js';
import type { Plain } from '../../diff/display/plain.js';
import type { Node } from '../../graph/graph.js';
import type { NamedOutput } from '../../model/stack-output.js';
import type { TaskResolver } from '../../values/resolve.js';
import { isKnown } from '../../values/scan.js';
import type { TaskOutcome } from '../apply/outcome.js';
import { createResolver } from '../observe/task-resolver.js';
import { whyNotTaken } from '../outputs/other-stacks.js';
import {
  attempt,
  firstObstacle,
  loadOutput,
  unavailable,
  whyFailed,
  withOthersSecrets,
  type ResolvedOutput,
} from '../outputs/resolve-output.js';
import type { Run } from '../run/run.js';

/** A stack's named outputs at the end of an apply. */
export interface ResolvedOutputs {
  readonly shown: Readonly<Record<string, Plain>>;
  readonly real: (name: string) => unknown;
}

type OutcomeOf = (node: Node) => TaskOutcome | undefined;

/**
 * `outcomeOf` is missing if nothing was applied. This never throws, since an output that fails must
 * not hide the result of the writes.
 */
export async function resolveOutputs(
  run: Run,
  named: readonly NamedOutput[],
  outcomeOf: OutcomeOf | undefined,
): Promise<ResolvedOutputs> {
  const { redactor } = run;
  const resolved: (NamedOutput & { applied: ResolvedOutput | string })[] = [];
  for (const output of named) {
    const applied = outcomeOf
      ? await appliedOutput(run, output, outcomeOf).catch((error) => whyFailed(redactor, error))
      : 'nothing was applied';
    resolved.push({ ...output, applied });
  }
  const values = new Map<string, () => unknown>();
  const shown: Record<string, Plain> = {};
  for (const { name, trace, applied } of resolved) {
    const value =
      typeof applied === 'string'
        ? applied
        : attempt(redactor, () => ({ real: applied.real(), shown: applied.shown() }));
    shown[name] = typeof value === 'string' ? unavailable(value) : value.shown;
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

/** The value, or as a clause, why there is none. */
async function appliedOutput(
  run: Run,
  output: NamedOutput,
  outcomeOf: OutcomeOf,
): Promise<ResolvedOutput | string> {
  const obstacle =
    firstObstacle(run.graph, output, (node) => whyUnavailable(node, outcomeOf(node))) ??
    whyNotTaken(run, output);
  if (obstacle) return obstacle;
  const value = await loadOutput(run, output, resolverOf(run, outcomeOf));
  return isKnown(value.resolved.values) ? value : 'what it takes from was not applied';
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

/** Reads the applied tasks. */
function resolverOf(run: Run, outcomeOf: OutcomeOf): TaskResolver {
  const resolver = createResolver(run, (node) => {
    const { status, observation, action } = outcomeOf(node) ?? {};
    return status === 'applied' && observation
      ? { observation, action, outputsPending: false }
      : undefined;
  });
  return withOthersSecrets(resolver, (task) => outcomeOf(run.graph.nodeOf(task)!)?.observation);
}
