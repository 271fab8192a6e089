import { explain } from '../../engine/explain.js';
import { formatExplanation } from '../../report/explanation-text.js';
import type { Invocation } from '../command.js';
import { readOnlyRunOptions, loadStackOrManifests } from '../run-setup.js';

export async function run(invocation: Invocation): Promise<number> {
  const { args, flags, terminal } = invocation;
  const stack = await loadStackOrManifests(invocation);
  const options = { ...readOnlyRunOptions(invocation), reveal: flags.reveal };
  const { error, ...explanation } = await explain(stack, args[0]!, options);
  if (!flags.json) terminal.text(formatExplanation(explanation, terminal.format));
  // `invoke` prints the error, and under --json adds its `result` to the output.
  if (error) throw Object.defineProperty(error, 'result', { value: explanation });
  terminal.json(explanation);
  return 0;
}
