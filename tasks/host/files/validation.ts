// The `validate` setting: a command that has to accept a file's new contents before they go in.
import { isKnown, TrueupError, type Context } from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { Host } from '../system/host.js';
import { tailOf } from '../system/programs.js';

/** For `checkChanges`: refuses a command that would never see the new contents. */
export function checkValidateCommand(command: readonly string[] | undefined): void {
  if (!command || !isKnown(command) || command.some((word) => word.includes('{}'))) return;
  throw invalid(
    'validate does not say where the path of the new contents goes.',
    "Put {} there, as in ['visudo', '-cf', '{}'].",
  );
}

/** Throws unless the command, if any, accepts the file. With `secret`, its output is withheld. */
export async function validateContents(
  ctx: Context,
  command: readonly string[] | undefined,
  tempPath: string,
  { secret }: { secret: boolean },
): Promise<void> {
  if (!command) return;
  const argv = command.map((word) => word.replaceAll('{}', () => tempPath));
  const result = await ctx.use(Host).run(ctx, argv);
  if (result.status === 0) return;
  const output = secret ? ' Its output is withheld, since it may quote them.' : tailOf(result);
  throw new TrueupError('VALIDATION_FAILED', `${argv[0]} refused the new contents.${output}`, {
    hint: 'The file was left as it was.',
  });
}
