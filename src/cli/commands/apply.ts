import { readFileSync } from 'node:fs';
import { decodeText } from '../../core/decode.js';
import { apply, loadPlan, plan } from '../../engine/api.js';
import type { Plan, Result, RunError, RunEvent } from '../../engine/types.js';
import type { Stack } from '../../model/stack.js';
import { outputLines } from '../../report/output-text.js';
import { formatPlan } from '../../report/plan/plan-text.js';
import { formatResult } from '../../report/result-text.js';
import { painter } from '../../report/style.js';
import type { Invocation } from '../command.js';
import type { Terminal } from '../terminal.js';
import {
  cancelledError,
  policiesOf,
  runOptions,
  loadStackOrManifests,
  withPlanFile,
} from '../run-setup.js';

export async function run(invocation: Invocation): Promise<number> {
  const { command, flags, terminal } = invocation;
  // A saved plan was reviewed when it was made, so it needs no confirmation.
  if (flags.plan === undefined) terminal.requireTerminalOrYes(command);
  const stack = await loadStackOrManifests(invocation);
  const policies = await policiesOf(flags);
  const options = { ...runOptions(invocation), policies };
  let shown: Plan | undefined;
  let toApply: Stack | Plan = stack;
  if (flags.plan !== undefined)
    toApply = loadPlan(
      stack,
      decodeText(withPlanFile(flags.plan, 'read', (path) => readFileSync(path))),
    );
  else if (!flags.yes) {
    const preview = await plan(stack, {
      ...options,
      onEvent: (event) => terminal.onEvent(event, false),
    });
    toApply = shown = preview;
    const needsConfirmation = preview.hasChanges || preview.notices.length > 0;
    const toReview = needsConfirmation ? preview : withoutOutputs(preview);
    terminal.preview((format) => formatPlan(toReview, format));
    if (needsConfirmation && !(await terminal.confirm(flags.destroy ? 'Destroy?' : 'Apply?')))
      throw cancelledError();
  }
  const onEvent = (event: RunEvent): void => {
    terminal.onEvent(event, false);
    if (event.type !== 'plan' || shown) return;
    shown = event.plan;
    if (!flags.json)
      terminal.text(
        formatPlan(withoutOutputs(shown), terminal.format) + (shown.hasChanges ? '\n' : ''),
      );
  };
  try {
    const result = await apply(toApply, { ...options, onEvent });
    showResult(terminal, result, shown);
    terminal.json(result);
    return 0;
  } catch (error) {
    const { result, code } = error as Partial<RunError>;
    const untouched =
      code === 'PLAN_STALE' && result?.steps.every(({ status }) => status === 'skipped');
    if (result && shown && !untouched) showResult(terminal, result, shown);
    throw error;
  }
}

/** For a plan that nobody is asked about, since the result has the outputs right after it. */
const withoutOutputs = (plan: Plan): Plan =>
  Object.create(plan, { outputs: { value: {} } }) as Plan;

/** Prints the result, without the notices and undeclared objects that the printed plan lists. */
function showResult(terminal: Terminal, result: Result, shown: Plan | undefined): void {
  const printed = new Set(
    [...(shown?.notices ?? []), ...(shown?.undeclared ?? [])].map((item) => JSON.stringify(item)),
  );
  const isNew = (item: object): boolean => !printed.has(JSON.stringify(item));
  const [notices, undeclared] = [result.notices.filter(isNew), result.undeclared.filter(isNew)];
  if (shown?.hasChanges || result.steps.length + notices.length + undeclared.length > 0)
    return terminal.text(formatResult({ ...result, notices, undeclared }, terminal.format));
  const outputs = outputLines(result, painter(terminal.format));
  if (outputs.length > 0) terminal.text(['', ...outputs].join('\n'));
}
