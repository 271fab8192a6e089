import { plural } from '../core/text.js';
import { findingsOf, type Finding } from '../diff/explain/findings.js';
import { linksOf, type Link } from '../graph/edges.js';
import { siteOfTask } from '../model/declare.js';
import { mayWrite } from '../model/task-options.js';
import { isKnown } from '../values/scan.js';
import { causesOf } from './causes.js';
import type { Explanation, FieldExplanation } from './explanation.js';
import type { Redactor } from './redactor.js';
import type { Run } from './run.js';
import { plannedChange } from './steps.js';
import type { TaskState } from './task-state.js';

/** Reads an explanation off a task that has been planned. */
export function explainState(
  run: Run,
  state: TaskState,
  reveal: boolean,
): Omit<Explanation, 'stack' | 'task' | 'notices'> {
  const { node, changes, lifecycle, status } = state;
  const site = siteOfTask(state.declared);
  return {
    ...(site && { site }),
    lifecycle,
    action: (status === 'done' && state.action) || 'none',
    reason: reasonFor(state),
    fields: (changes ? findingsOf(changes, reveal) : []).map((finding) =>
      explainField(run.reporter.redactor, finding, state),
    ),
    waitsFor: linksOf(run.graph, node).map(([other, links]) => ({
      task: other.key,
      action: run.stateOf(other)?.action ?? 'none',
      reasons: links.map((link) => describeLink(link, node.type)),
    })),
    causes: state.action || status === 'failed' ? causesOf(run, state) : [],
  };
}

function explainField(redactor: Redactor, finding: Finding, state: TaskState): FieldExplanation {
  const { path, actual, expected, reason } = plannedChange(redactor, finding);
  const sides = { actual, expected };
  for (const side of finding.withheld) sides[side] = { $: 'withheld' };
  const { rule, entry } = finding;
  const verdict =
    entry?.immutable && state.actual
      ? 'immutable'
      : entry && !isKnown(finding.expected)
        ? 'unknown'
        : finding.verdict;
  return { path, ...sides, rule, verdict, reason };
}

function describeLink(link: Link, type: string): string {
  if (link.by === 'field') return `${link.field} refers to it`;
  if (link.by === 'type') return `a ${type} comes after it`;
  if (link.by === 'absent') return 'it refers to this one, and both are declared absent';
  return `${link.by} names it`;
}

function reasonFor({
  status,
  action,
  actual,
  unread,
  node,
  changes,
  lifecycle,
}: TaskState): string {
  const count = changes?.fields.length ?? 0;
  const differences = plural(count, 'difference');
  if (status !== 'done') return 'It cannot be planned.';
  if (unread === 'ignored') return 'Its lifecycle is Ignore, so it was not read.';
  if (unread === 'denied') return 'Access was denied, so it is left as it is.';
  const forbidden = mayWrite(lifecycle) ? '' : `, but its lifecycle, ${lifecycle}, forbids changes`;
  if (node.options.absent)
    return `It is declared absent, and ${actual ? `exists${forbidden}` : 'does not exist'}.`;
  if (unread === 'unknown')
    return 'What names it is known only after apply, so it was not looked for.';
  if (!actual) return `It does not exist${forbidden}.`;
  if (action === 'replace') {
    const order = node.options.replace;
    return `A field that cannot be changed differs, and replace is ${order}.`;
  }
  if (action === 'refresh') return 'It is as declared, but is owed a refresh.';
  return count > 0 ? `It exists, with ${differences}${forbidden}.` : 'It is as declared.';
}
