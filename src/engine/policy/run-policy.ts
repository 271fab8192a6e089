import { setImmediate } from 'node:timers/promises';
import { formatDuration, milliseconds } from '../../core/duration.js';
import { codeOf, messageOf, TrueupError } from '../../core/errors.js';
import { siteOf } from '../../core/site.js';
import { listSome } from '../../core/text.js';
import { abortable, onAbort, startTimer } from '../../core/timers.js';
import type { Node } from '../../graph/graph.js';
import { CHECK, type Policy } from '../../model/policy.js';
import { makeReview, type Evidence, type Finding } from './make-review.js';
import { fieldThatThrew } from './unknown.js';

const DEFAULT_TIMEOUT = 600_000;

/** Why a policy refuses the run. */
export interface Denial {
  /** The declared task that it is about, if any. */
  readonly node: Node | undefined;
  readonly error: TrueupError;
}

export interface PolicyCall {
  readonly policy: Policy;
  /** During an apply: the tasks that wait for this judgement. */
  readonly waiting: ReadonlySet<Node> | undefined;
  /** Gets a denial that comes after the policy has returned. */
  readonly onLateDenial: (finding: Finding) => void;
}

/**
 * Has one policy judge the evidence, and gives its warnings to the run. A policy that fails denies.
 * One that uses an unknown value has not seen the tasks after it, so it is called again without the
 * tasks that lack that value. It throws only if the run is stopped.
 */
export async function runPolicy(evidence: Evidence, call: PolicyCall): Promise<Denial[]> {
  const { run, tasks } = evidence;
  const { name } = call.policy;
  const hidden = new Set<Node>();
  const denials = new Map<string, Denial>();
  const unknownFields = new Set<string>();
  for (;;) {
    tasks.guessed.clear();
    const { findings, failure } = await callOnce(evidence, call, hidden);
    const hint = hintFor(hidden, tasks.guessed);
    for (const { denies, why, key, node, site } of findings) {
      const id = `${key}\0${why}`;
      if (!denies) run.reporter.notice(`The policy ${name} warns: ${why}`, key);
      else if (node && tasks.guessed.has(node)) run.reporter.notice(leftOutNotice(name, why), key);
      else if (!denials.has(id)) {
        const detail = `The policy ${name} denies ${key === undefined ? 'the plan' : 'it'}: ${why}`;
        const details = { task: key, site: site?.(), hint };
        denials.set(id, { node, error: new TrueupError('POLICY_DENIED', detail, details) });
      }
    }
    if (!failure) break;
    const lacking = tasksLacking(evidence, failure.thrown, hidden, call.waiting);
    if (lacking.length === 0)
      return [...denials.values(), { node: undefined, error: failed(name, failure.thrown) }];
    for (const node of lacking) hidden.add(node);
    unknownFields.add(fieldThatThrew(failure.thrown) ?? 'a value');
  }
  if (hidden.size > 0 && !call.waiting) {
    run.reporter.notice(
      `The policy ${name} used ${listSome([...unknownFields])} before it is known, so it has yet to judge ${keysOf(hidden)}. Test such a value with isKnown().`,
    );
  }
  return [...denials.values()];
}

/** The tasks to leave out after this error: those that lack the very field, else all that lack any. */
function tasksLacking(
  { run, tasks }: Evidence,
  thrown: unknown,
  hidden: ReadonlySet<Node>,
  waiting: PolicyCall['waiting'],
): Node[] {
  if (codeOf(thrown) !== 'UNKNOWN_VALUE') return [];
  const field = fieldThatThrew(thrown) ?? '';
  const pending = run.graph.nodes.filter(
    (node) => !hidden.has(node) && !waiting?.has(node) && tasks.of(node).isPending,
  );
  const holders = pending.filter((node) => tasks.of(node).unknown.has(field));
  return holders.length > 0 ? holders : pending;
}

interface Outcome {
  readonly findings: readonly Finding[];
  readonly failure?: { readonly thrown: unknown };
}

async function callOnce(
  evidence: Evidence,
  { policy, onLateDenial }: PolicyCall,
  hidden: ReadonlySet<Node>,
): Promise<Outcome> {
  const { reporter, options } = evidence.run;
  const { reads } = evidence.tasks;
  reporter.draining.throwIfAborted();
  const findings: Finding[] = [];
  let report = (finding: Finding): void => void findings.push(finding);
  const waiting = new AbortController();
  const review = makeReview(evidence, hidden, waiting.signal, (finding) => report(finding));
  const timeout = milliseconds(options.timeout ?? DEFAULT_TIMEOUT);
  const timer = startTimer(timeout, () => waiting.abort(timedOut(timeout)));
  const stopListening = onAbort(reporter.draining, () => waiting.abort(reporter.draining.reason));
  const check = async (): Promise<void> => {
    await policy[CHECK](review as never);
    // What it forgot to await, as in `forEach(async …)`, still counts if that only reads resources.
    for (await setImmediate(); reads.size > 0; await setImmediate()) await Promise.all(reads);
  };
  try {
    await abortable(check(), waiting.signal);
    report = (finding) => {
      if (finding.denies) onLateDenial(finding);
      else reporter.notice(`The policy ${policy.name} warns: ${finding.why}`, finding.key);
    };
    return { findings };
  } catch (thrown) {
    reporter.draining.throwIfAborted();
    report = () => undefined;
    return { findings, failure: { thrown } };
  } finally {
    clearTimeout(timer);
    stopListening();
    waiting.abort();
  }
}

const keysOf = (nodes: ReadonlySet<Node>): string => listSome([...nodes].map(({ key }) => key));

function hintFor(hidden: ReadonlySet<Node>, guessed: ReadonlySet<Node>): string | undefined {
  if (hidden.size > 0)
    return `It did not see ${keysOf(hidden)}, since it used a value before that is known. If that matters, have it test with isKnown().`;
  if (guessed.size === 0) return undefined;
  return `This run leaves out ${keysOf(guessed)}, and so lacks values that the policy looked at. If that matters, run the whole stack.`;
}

const leftOutNotice = (name: string, why: string): string =>
  `The policy ${name} would deny it, on values that this run does not read: ${why}`;

const timedOut = (ms: number): TrueupError =>
  new TrueupError('TIMEOUT', `It did not finish within ${formatDuration(ms)}.`, {
    hint: 'If it only needs longer, raise --timeout (timeout).',
  });

function failed(name: string, cause: unknown): TrueupError {
  const isOurs = cause instanceof TrueupError;
  return new TrueupError(
    'POLICY_DENIED',
    `The policy ${name} failed, which counts as a denial: ${messageOf(cause)}`,
    {
      site: cause instanceof Error && !isOurs ? siteOf(cause) : undefined,
      hint: (isOurs && cause.hint) || 'Correct the policy. To refuse a task, call review.deny.',
      cause,
    },
  );
}
