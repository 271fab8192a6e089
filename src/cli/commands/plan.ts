import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { TrueupError } from '../../core/errors.js';
import { plan } from '../../engine/api.js';
import { formatPlan } from '../../report/plan/plan-text.js';
import type { Invocation } from '../command.js';
import {
  policiesOf,
  readOnlyRunOptions,
  loadStackOrManifests,
  withPlanFile,
} from '../run-setup.js';

export async function run(invocation: Invocation): Promise<number> {
  const { flags, terminal } = invocation;
  if (flags.out !== undefined) refuseToOverwriteInputs(invocation, flags.out);
  const stack = await loadStackOrManifests(invocation);
  const policies = await policiesOf(flags);
  const preview = await plan(stack, { ...readOnlyRunOptions(invocation), policies });
  if (flags.out !== undefined)
    withPlanFile(flags.out, 'write', (path) => writeFileSync(path, preview.serialize()));
  if (flags.format === 'markdown') {
    const { formatPlanMarkdown } = await import('../../report/plan/plan-markdown.js');
    const { detail } = terminal.format;
    terminal.text(formatPlanMarkdown(preview, detail && { detail }));
  } else if (!flags.json) terminal.text(formatPlan(preview, terminal.format));
  terminal.json(preview);
  return flags.detailedExitcode && preview.hasChanges ? 2 : 0;
}

function refuseToOverwriteInputs({ file, flags }: Invocation, out: string): void {
  const inputs = {
    'the stack file': file === undefined ? [] : [file],
    'a manifest': flags.filename ?? [],
    'a variable file': flags.varFile ?? [],
    'a policy': flags.policy ?? [],
  };
  for (const [input, paths] of Object.entries(inputs)) {
    if (!paths.some((path) => resolve(path) === resolve(out))) continue;
    throw new TrueupError('INVALID_OPTION', `--out names ${input} itself.`, {
      hint: 'Choose another name, such as plan.json.',
    });
  }
}
