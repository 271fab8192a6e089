import { plan } from '../../engine/api.js';
import { formatGraph, type GraphOptions } from '../../report/graph-text.js';
import type { Invocation } from '../command.js';
import { readOnlyRunOptions, loadStackOrManifests } from '../run-setup.js';

/** Mermaid, and so GitHub, refuses to draw more than this unless it is configured to. */
const MERMAID_LIMITS = { arrows: 500, characters: 50_000 };

export async function run(invocation: Invocation): Promise<number> {
  const { flags, terminal } = invocation;
  const stack = await loadStackOrManifests(invocation);
  const subject = flags.offline ? stack : await plan(stack, readOnlyRunOptions(invocation));
  const format = flags.format as GraphOptions['format'];
  const text = formatGraph(subject, { format, changed: flags.changed });
  terminal.text(text);
  const arrows = text.match(/-> n\d+$/gm)?.length ?? 0;
  if (
    format !== 'dot' &&
    (arrows > MERMAID_LIMITS.arrows || text.length > MERMAID_LIMITS.characters)
  ) {
    terminal.logger.warn(
      'This is more than Mermaid draws by default. Use --changed, --target or --format dot.',
    );
  }
  return 0;
}
