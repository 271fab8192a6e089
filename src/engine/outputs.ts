import { TrueupError } from '../core/errors.js';
import { makeTable } from '../core/field-table.js';
import type { FieldTable } from '../core/field-types.js';
import { getKey } from '../core/objects.js';
import { siteOf } from '../core/site.js';
import { suggest } from '../core/text.js';
import { sidesOf } from '../diff/build-changes.js';
import { rootNode, type Sides } from '../diff/change-set.js';
import { overlay } from '../diff/overlay.js';
import type { Plain } from '../diff/display/plain.js';
import { present } from '../diff/display/present.js';
import type { NamedOutput } from '../model/stack-output.js';
import { ANY_TYPE } from '../values/field.js';
import { secret } from '../values/output.js';
import { resolveExpected, type TaskResolver } from '../values/resolve.js';
import { isKnown, visitTasks } from '../values/scan.js';
import type { Run } from './run.js';
import { plannedChange } from './steps.js';
import { worldOf } from './world.js';

/** A stack's named outputs at the end of an apply. */
export interface SettledOutputs {
  readonly shown: Readonly<Record<string, Plain>>;
  readonly real: (name: string) => unknown;
}

/** A table for a value that belongs to no task. */
export const tableFor = (name: string): FieldTable =>
  makeTable(name, new Map([[name, { type: ANY_TYPE }]]));

/** It never throws: what was applied stays applied, whatever becomes of an output. */
export function settleOutputs(run: Run, began: boolean): SettledOutputs {
  const { redactor } = run.reporter;
  const named = run.scope.destroy ? [] : run.stack.outputs;
  // All are resolved before any is shown, since one may hold the secret of another.
  const resolved = named.map((one) => attempt(run, () => resolveOutput(run, one, began)));
  const values = new Map<string, () => unknown>();
  const shown: Record<string, Plain> = {};
  named.forEach(({ name, trace }, index) => {
    const sides = resolved[index]!;
    const outcome =
      typeof sides === 'string'
        ? sides
        : attempt(run, () => {
            const root = rootNode(sides);
            const expected = getKey(present(root, sides.expected) as object, name);
            const change = { path: name, actual: undefined, expected, reason: '' };
            const real = getKey(overlay(root, 'merged') as object, name);
            return { real, plain: plannedChange(redactor, change).expected };
          });
    shown[name] =
      typeof outcome === 'string' ? { $: 'unavailable', reason: outcome } : outcome.plain;
    values.set(name, () => {
      if (typeof outcome !== 'string') return outcome.real;
      throw new TrueupError('OUTPUT_MISSING', `The output ${name} has no value: ${outcome}.`, {
        site: siteOf(trace),
        hint: 'Apply the tasks that it takes from.',
      });
    });
  });
  const real = (name: string): unknown => {
    const read = values.get(name);
    if (read) return read();
    throw new TrueupError('OUTPUT_MISSING', `This run has no output ${name}.`, {
      hint: suggest(String(name), values.keys()),
    });
  };
  return { shown, real };
}

/** What `work` returns, or in text why it could not. */
function attempt<T>(run: Run, work: () => T | string): T | string {
  try {
    return work();
  } catch (error) {
    const why = error instanceof TrueupError ? error.detail : String(error);
    return run.reporter.redactor.text(
      why.replace(/^[A-Z](?=[a-z ])/, (first) => first.toLowerCase()).replace(/\.$/, ''),
    );
  }
}

function resolveOutput(run: Run, { name, value }: NamedOutput, began: boolean): Sides | string {
  if (!began) return 'nothing was applied';
  let obstacle: string | undefined;
  visitTasks(value, name, (task) => (obstacle ??= obstacleIn(run, task)));
  if (obstacle) return obstacle;
  const table = tableFor(name);
  const resolved = resolveExpected(table, { [name]: value }, guarded(run));
  for (const one of resolved.secrets) run.reporter.redactor.learn(one, true);
  if (!isKnown(resolved.values)) return 'what it takes from was not applied';
  return sidesOf(table, undefined, resolved);
}

function obstacleIn(run: Run, task: object): string | undefined {
  const node = run.graph.nodeOf(task)!;
  const state = run.stateOf(node);
  if (!state) return `${node.key} was left out of this run`;
  if (node.options.absent) return `${node.key} is declared absent`;
  if (state.status === 'done') return undefined;
  return `${node.key} ${state.status === 'failed' ? 'failed' : 'was not applied'}`;
}

/** A field in which another task may have left a secret counts as one. */
function guarded(run: Run): TaskResolver {
  const world = worldOf(run);
  const read: TaskResolver['read'] = (task, field) => {
    const value = world.read(task, field);
    const { maybeSecret } = run.stateOf(run.graph.nodeOf(task))!;
    return maybeSecret.includes(field) ? secret(value) : value;
  };
  return { ...world, read };
}
