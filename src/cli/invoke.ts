import type { RunError } from '../engine/types.js';
import type { CommandLine, CommandSpec } from './command.js';
import { ProcessSecrets } from './process-secrets.js';
import { Terminal } from './terminal.js';
import { usesManifests } from './manifest-flags.js';

/** Loads a command and runs it, and shows what it throws. Resolves to the exit code. */
export async function invoke(spec: CommandSpec, line: CommandLine): Promise<number> {
  const secrets = new ProcessSecrets(line);
  secrets.install();
  const terminal = new (class extends Terminal {
    override error(thrown: unknown, result?: object): void {
      super.error(secrets.mask(thrown), result);
    }
  })(line.flags, { timestamps: line.command === 'watch' });
  try {
    const { run } = await spec.load();
    return await run({ ...line, terminal, mask: (thrown) => secrets.mask(thrown) });
  } catch (error) {
    terminal.error(
      usesManifests(line.flags) ? (await import('./load-manifests.js')).withFlagHint(error) : error,
      (error as Partial<RunError> | undefined)?.result,
    );
    return 1;
  } finally {
    terminal.stopProgress();
  }
}
