// A new owner or group drops a file's capabilities, as chown(2) does. Node cannot read them.
import type { Context } from '../../../src/index.js';
import { errorCode } from '../system/errors.js';
import { Host } from '../system/host.js';
import type { Entry } from '../system/machine.js';

/** Keeps the arguments of one getcap far below the system's limit. */
const BATCH = 200;
const MAX_SHOWN = 10;

/** For a plan that changes the owner or group of what is at these real paths. It needs getcap. */
export async function noteLostCapabilities(
  ctx: Context,
  entries: Iterable<readonly [path: string, entry: Entry | undefined]>,
): Promise<void> {
  if (ctx.phase !== 'plan' || ctx.readOnly) return;
  const host = ctx.use(Host);
  const programs = [...entries].flatMap(([path, entry]) =>
    entry?.type === 'file' && entry.mode & 0o111 ? path : [],
  );
  const lines: string[] = [];
  while (programs.length > 0) {
    const argv = ['getcap', ...programs.splice(0, BATCH)];
    const result = await host.machine
      .run(argv, { sbin: true, signal: ctx.signal })
      .catch((error: unknown) => {
        if (errorCode(error) !== 'NOT_FOUND') throw error;
      });
    if (!result) return;
    lines.push(...result.stdout.split('\n').filter(Boolean));
  }
  if (lines.length === 0) return;
  const root = await host.realRoot();
  const shown = lines.slice(0, MAX_SHOWN).map((line) => line.slice(root === '/' ? 0 : root.length));
  const more = lines.length > MAX_SHOWN ? ` and ${lines.length - MAX_SHOWN} more` : '';
  ctx.notice(
    `A new owner or group drops these capabilities: ${shown.join('; ')}${more}. ` +
      'To give them back, run setcap in a Command after this task.',
  );
}
