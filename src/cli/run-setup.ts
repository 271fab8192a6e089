import { messageOf, TrueupError } from '../core/errors.js';
import type { RunOptions } from '../engine/options.js';
import type { Policy } from '../model/policy.js';
import type { Stack } from '../model/stack.js';
import type { CommandLine, Invocation } from './command.js';
import { drainOnSignal } from './signals.js';

/** The stack that a command line names, by its file or by manifests. */
export async function loadStackOrManifests({
  file,
  flags,
}: Pick<CommandLine, 'file' | 'flags'>): Promise<Stack> {
  return file === undefined
    ? (await import('./load-manifests.js')).loadManifests(flags)
    : (await import('./load-stack.js')).loadStack(file, flags);
}

/** The policies that `--policy` names. */
export const policiesOf = async ({ policy }: CommandLine['flags']): Promise<Policy[] | undefined> =>
  policy && (await import('./load-policies.js')).loadPolicies(policy);

/** The options of a run. Also installs the signal handlers that stop the run gracefully. */
export function runOptions({ flags, terminal }: Invocation): RunOptions {
  const { target, scope, exclude, prune, destroy, acceptTarget } = flags;
  const { maxDeletes, concurrency, wait, timeout, lockTimeout } = flags;
  const selection = { target, scope, exclude, prune, destroy, acceptTarget };
  const limits = { maxDeletes, concurrency, timeout, lockTimeout };
  return { ...selection, ...limits, wait, drain: drainOnSignal(terminal) };
}

/** The options of a run that only reads, and reports to the terminal as it goes. */
export const readOnlyRunOptions = (invocation: Invocation): RunOptions => ({
  ...runOptions(invocation),
  onEvent: (event) => invocation.terminal.onEvent(event, true),
});

export const cancelledError = (): TrueupError =>
  new TrueupError('CANCELLED', 'Nothing was changed.');

export function withPlanFile<T>(path: string, verb: string, use: (path: string) => T): T {
  try {
    return use(path);
  } catch (cause) {
    throw new TrueupError('INVALID_PLAN', `Cannot ${verb} the saved plan: ${messageOf(cause)}`, {
      hint: 'Check the path.',
      cause,
    });
  }
}
