import type { TrueupError } from '../../core/errors.js';
import { sleep } from '../../core/timers.js';
import { asTrueupError } from '../../engine/execute.js';
import { logWatchEvent } from '../../watch/log.js';
import type { WatchEvent } from '../../watch/types.js';
import { watch } from '../../watch/watch.js';
import type { Stack } from '../../model/stack.js';
import type { Monitor } from '../../report/monitor.js';
import type { Invocation } from '../command.js';
import { inFlagTerms } from '../load-manifests.js';
import { drainOnSignal } from '../signals.js';
import { Source } from '../watch/source.js';

/** A changed file is loaded once it has stood still for this long. */
const POLL = 500;

export async function run({ file, args, flags, terminal }: Invocation): Promise<number> {
  const sources = [file, ...args].map((one) => new Source(one, flags));
  const stacks: Stack[] = [];
  for (const source of sources) stacks.push(await source.load());

  let monitor: Monitor | undefined;
  if (flags.listen !== undefined) {
    const { Monitor } = await import('../../report/monitor.js');
    const { serve } = await import('../watch/endpoints.js');
    monitor = new Monitor(stacks.map(({ name }) => name));
    const { url } = await serve(flags.listen, monitor);
    terminal.logger.info(`Serving /healthz, /readyz and /metrics at ${url}`);
  }
  const onEvent = (event: WatchEvent): void => {
    const translate = file === undefined && event.type === 'failed';
    const told = translate ? { ...event, error: inFlagTerms(event.error) as TrueupError } : event;
    logWatchEvent(terminal.logger, told);
    monitor?.onEvent(event);
  };
  const { target, exclude, prune, maxDeletes, concurrency, wait, interval, lease, dryRun } = flags;
  const drain = drainOnSignal(terminal);
  await watch(stacks, {
    ...{ target, exclude, prune, maxDeletes, concurrency, wait, interval, lease, dryRun },
    updates: reloads(sources, drain, onEvent),
    drain,
    onEvent,
  });
  return 0;
}

async function* reloads(
  sources: readonly Source[],
  stop: AbortSignal,
  report: (event: WatchEvent) => void,
): AsyncIterable<Stack> {
  const faults = new Map<Source, string>();
  for (;;) {
    await sleep(POLL, stop);
    for (const source of sources.filter((one) => one.hasChanged())) {
      try {
        const stack = await source.load();
        faults.delete(source);
        if (source.isCurrent) yield stack;
      } catch (thrown) {
        const error = asTrueupError(thrown);
        if (faults.get(source) !== error.message)
          report({ type: 'update', stack: source.name, error });
        faults.set(source, error.message);
      }
    }
  }
}
