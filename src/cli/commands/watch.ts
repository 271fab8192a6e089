import type { TrueupError } from '../../core/errors.js';
import { sleep } from '../../core/timers.js';
import { logWatchEvent } from '../../watch/log.js';
import type { WatchEvent } from '../../watch/types.js';
import { watch } from '../../watch/watch.js';
import type { Stack } from '../../model/stack.js';
import type { Monitor } from '../../report/monitor.js';
import type { Invocation } from '../command.js';
import { withFlagHint } from '../load-manifests.js';
import { policiesOf } from '../run-setup.js';
import { drainOnSignal } from '../signals.js';
import { StackSource } from '../watch/stack-source.js';

/** A changed file is loaded once it has stayed the same for this long. */
const POLL_MS = 500;

export async function run({ file, args, flags, terminal, mask }: Invocation): Promise<number> {
  const sources = [file, ...args].map((one) => new StackSource(one, flags));
  const stacks: Stack[] = [];
  for (const source of sources) stacks.push(await source.load());
  const policies = await policiesOf(flags);

  let monitor: Monitor | undefined;
  if (flags.listen !== undefined) {
    const { Monitor } = await import('../../report/monitor.js');
    const { serve } = await import('../watch/endpoints.js');
    monitor = new Monitor(stacks.map(({ name }) => name));
    const { url } = await serve(flags.listen, monitor);
    terminal.logger.info(`Serving /healthz, /readyz and /metrics at ${url}`);
  }
  const onEvent = (event: WatchEvent): void => {
    const needsFlagHint = file === undefined && event.type === 'failed';
    const logged = needsFlagHint
      ? { ...event, error: withFlagHint(event.error) as TrueupError }
      : event;
    logWatchEvent(terminal.logger, logged);
    monitor?.onEvent(event);
  };
  const { target, scope, exclude, prune, maxDeletes, concurrency, wait, interval, lease, dryRun } =
    flags;
  const drain = drainOnSignal(terminal);
  await watch(stacks, {
    ...{ target, scope, exclude, prune, maxDeletes, concurrency, wait, interval, lease, dryRun },
    timeout: flags.timeout,
    policies,
    updates: reloads(sources, drain, onEvent, mask),
    drain,
    onEvent,
  });
  return 0;
}

async function* reloads(
  sources: readonly StackSource[],
  stop: AbortSignal,
  report: (event: WatchEvent) => void,
  mask: Invocation['mask'],
): AsyncIterable<Stack> {
  const lastErrors = new Map<StackSource, string>();
  for (;;) {
    await sleep(POLL_MS, stop);
    for (const source of sources.filter((one) => one.hasChanged())) {
      try {
        const stack = await source.load();
        lastErrors.delete(source);
        if (source.isCurrent) yield stack;
      } catch (thrown) {
        const error = mask(thrown);
        if (lastErrors.get(source) !== error.message)
          report({ type: 'update', stack: source.name, error });
        lastErrors.set(source, error.message);
      }
    }
  }
}
