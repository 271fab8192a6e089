import { isWithin, parsePath } from '../../core/paths.js';
import { plural } from '../../core/text.js';
import { findingsOf, type Finding } from '../../diff/explain/findings.js';
import { withKind } from '../../diff/reasons.js';
import { linksOf, type Link } from '../../graph/edges.js';
import { siteOfTask } from '../../model/declare.js';
import { defaultedPaths } from '../../model/scopes/class-defaults.js';
import { mayWrite } from '../../model/task-options.js';
import { isKnown } from '../../values/scan.js';
import type { Explanation, FieldExplanation } from '../explanation.js';
import type { Planning } from '../plan/execution-plan.js';
import type { PlannedTask } from '../plan/planned-task.js';
import { plannedChange } from '../plan/steps.js';
import type { Redactor } from '../run/redactor.js';
import type { Run } from '../run/run.js';
import { causesOf } from './causes.js';

export type ExplanationBody = Omit<Explanation, 'stack' | 'task' | 'notices' | 'error'>;

export function explainTask(
  run: Run,
  { tasks, failures }: Planning,
  task: PlannedTask,
  reveal: boolean,
): ExplanationBody {
  const { node, lifecycle, actual } = task.observation;
  const site = siteOfTask(node.task);
  const failure = failures.get(node);
  // A task that only reads skips these in the same way as those of its ignore option.
  const defaulted = mayWrite(lifecycle) ? [] : defaultedPaths(node.task).map(parsePath);
  const asDefault = (finding: Finding): Finding =>
    finding.rule === 'ignore' && defaulted.some((one) => isWithin(parsePath(finding.path), one))
      ? { ...finding, rule: 'dontCare', reason: 'only its class gives it' }
      : finding;
  return {
    ...(site && { site }),
    lifecycle,
    action: (!failure && task.action) || 'none',
    reason: failure ? 'It cannot be planned.' : reasonFor(task),
    fields: (task.changes ? findingsOf(task.changes, reveal) : []).map((finding) =>
      explainField(run.redactor, asDefault(finding), actual !== undefined),
    ),
    waitsFor: linksOf(run.graph, node).map(([other, links]) => ({
      task: other.key,
      action: tasks.get(other)?.action ?? 'none',
      reasons: links.map((link) => describeLink(link, node.type)),
    })),
    causes: task.action || failure?.status === 'failed' ? causesOf(run, tasks, task) : [],
  };
}

function explainField(redactor: Redactor, finding: Finding, exists: boolean): FieldExplanation {
  const { path, actual, expected, reason, kind, setBy } = plannedChange(redactor, finding);
  const sides = { actual, expected };
  for (const side of finding.withheld) sides[side] = { $: 'withheld' };
  const { rule, record } = finding;
  const verdict =
    record?.immutable && exists
      ? 'immutable'
      : record && !isKnown(finding.expected)
        ? 'unknown'
        : finding.verdict;
  return withKind({ path, ...sides, rule, verdict, reason, ...(setBy && { setBy }) }, kind);
}

function describeLink(link: Link, type: string): string {
  if (link.by === 'field') return `${link.field} refers to it`;
  if (link.by === 'connection') return 'its connection waits for it';
  if (link.by === 'type') return `a ${type} comes after it`;
  if (link.by === 'absent') return 'it refers to this one, and both are declared absent';
  return `${link.by} names it`;
}

function reasonFor(task: PlannedTask): string {
  const { action, changes, observation } = task;
  const { actual, unread, node, lifecycle } = observation;
  const count = changes?.fields.length ?? 0;
  const differences = plural(count, 'difference');
  if (unread === 'ignored') return 'Its lifecycle is Ignore, so it was not read.';
  if (unread === 'denied') return 'Access was denied, so it is left as it is.';
  if (observation.wait) return `It is not read yet: ${observation.wait.reason}.`;
  const forbidden = mayWrite(lifecycle) ? '' : `, but its lifecycle, ${lifecycle}, forbids changes`;
  if (node.options.absent)
    return `It is declared absent, and ${actual ? `exists${forbidden}` : 'does not exist'}.`;
  if (unread === 'unknown')
    return 'What names it is known only after apply, so it was not looked for.';
  if (!actual) return `It does not exist${forbidden}.`;
  if (task.action === 'replace' && task.changes.immutable.length === 0)
    return `It is lost with ${task.lostWith.map(({ key }) => key).join(', ')}, which is deleted first.`;
  if (action === 'replace')
    return `A field that cannot be changed differs, and replace is ${node.options.replace}.`;
  if (action === 'refresh') return 'It is as declared, but is owed a refresh.';
  return count > 0 ? `It exists, with ${differences}${forbidden}.` : 'It is as declared.';
}
