// Why a unit does not run after it was started.
import { TrueupError, type Context } from '../../../../src/index.js';
import { Host } from '../../system/host.js';
import { runTool } from '../../system/programs.js';
import type { Properties } from '../systemctl.js';
import { UnitFiles } from '../unit-files.js';

const JOURNAL_LINES = 10;

const SKIPPED = /condition check|Skipped due to 'exec-condition'/i;

/** The unit's last lines in this boot, or none if they cannot be had. */
async function journalOf(ctx: Context, unit: string): Promise<string[]> {
  const { root } = ctx.use(Host);
  const argv = [
    'journalctl',
    root === '/' ? '--boot' : `--root=${root}`,
    ...[`--unit=${unit}`, `--lines=${JOURNAL_LINES}`, '--output=cat', '--quiet', '--no-pager'],
  ];
  const result = await runTool(ctx, argv).catch(() => undefined);
  return result?.status === 0 ? result.stdout.split('\n').filter(Boolean) : [];
}

/** systemd quotes parts of a unit's files in the journal, and a part of a secret is not masked. */
async function hasPrivateFile(ctx: Context, unit: string): Promise<boolean> {
  const files = await UnitFiles.read(ctx);
  const own = files.candidatesFor(unit).map(([path]) => path);
  const entries = await Promise.all(
    [...own, ...files.dropInsOf(unit, new Map())].map((path) =>
      ctx.use(Host).stat(ctx, path, { follow: true }),
    ),
  );
  return entries.some((entry) => entry && !(entry.mode & 0o004));
}

interface Diagnosis {
  readonly cause: string;
  readonly cure?: string;
}

/** An error that ends with the unit's last lines in the journal. */
export async function unitError(
  ctx: Context,
  unit: string,
  diagnose: (journal: readonly string[]) => Diagnosis,
): Promise<TrueupError> {
  const [journal, isPrivate] = await Promise.all([journalOf(ctx, unit), hasPrivateFile(ctx, unit)]);
  const { cause, cure } = diagnose(journal);
  const lines = isPrivate ? [] : journal.map((line) => `\n  ${line}`);
  const more = lines.length > 0 ? `, which ends with:${lines.join('')}` : '.';
  // The lines go in the hint, since the engine reads the detail for words such as "already exists".
  return new TrueupError('TASK_FAILED', cause, {
    hint: `${cure ? `${cure}\n` : ''}See journalctl -u ${unit}${more}`,
  });
}

/** For a unit that has failed, or that systemd has had to start again. */
export function whyDied(unit: string, { Result, ExecMainStatus }: Properties): Diagnosis {
  const endings: Record<string, string> = {
    success: 'it ended, and systemd restarts it',
    'exit-code': ExecMainStatus === '0' ? 'a command failed' : `it exited with ${ExecMainStatus}`,
    signal: `signal ${ExecMainStatus} killed it`,
    'core-dump': `signal ${ExecMainStatus} killed it`,
  };
  return {
    cause: `${unit} did not keep running: ${endings[Result ?? ''] ?? `systemd reports ${Result}`}.`,
    cure: 'Correct its program or settings. If another service holds its port, declare that one with { running: false }, and name it in after.',
  };
}

/**
 * For a unit that is inactive without having failed. systemd forgets such a unit at once unless
 * another refers to it, and then only the journal knows that it was skipped.
 */
export function whyInactive(unit: string, seen: Properties, journal: readonly string[]): Diagnosis {
  const isSkipped =
    seen.Result === 'exec-condition' ||
    (seen.ConditionResult === 'no' && Number(seen.ConditionTimestampMonotonic) > 0) ||
    SKIPPED.test(journal.at(-1) ?? '');
  if (isSkipped) {
    return {
      cause: `systemd skipped ${unit}, since a condition of the unit is not met.`,
      cure: 'Meet its Condition… or ExecCondition setting, or leave out running.',
    };
  }
  if (seen.Type === 'oneshot' && seen.RemainAfterExit === 'no') {
    return {
      cause: `${unit} is a one-shot service, so it is inactive once it has run.`,
      cure: 'Add RemainAfterExit=yes to its [Service] section, or leave out running.',
    };
  }
  return {
    cause: `${unit} ended just after its start, without an error.`,
    cure: 'Keep its program in the foreground, or give it Type=forking. If it is meant to end, add RemainAfterExit=yes, or leave out running.',
  };
}
