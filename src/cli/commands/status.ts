import type { TrueupError } from '../../core/errors.js';
import { status } from '../../engine/status.js';
import type { ObjectStatus } from '../../engine/status/types.js';
import { formatStatus } from '../../report/status-text.js';
import type { Invocation } from '../command.js';
import { withFlagHint } from '../load-manifests.js';
import { loadStackOrManifests, readOnlyRunOptions } from '../run-setup.js';

export async function run(invocation: Invocation): Promise<number> {
  const { file, flags, terminal } = invocation;
  const stack = await loadStackOrManifests(invocation);
  const { target, scope, exclude, concurrency, timeout, drain, onEvent } =
    readOnlyRunOptions(invocation);
  const found = await status(stack, {
    target,
    scope,
    exclude,
    concurrency,
    timeout,
    drain,
    onEvent,
  });
  const report = file === undefined ? { ...found, objects: found.objects.map(forFlags) } : found;
  if (!flags.json) terminal.text(formatStatus(report, terminal.format));
  terminal.json(report);
  // What could not be read may be in any state, so the command has not done its job.
  if (report.objects.some(({ state, error }) => state === 'unknown' && error)) return 1;
  return flags.detailedExitcode && !report.healthy ? 2 : 0;
}

const forFlags = (object: ObjectStatus): ObjectStatus =>
  object.error ? { ...object, error: withFlagHint(object.error) as TrueupError } : object;
