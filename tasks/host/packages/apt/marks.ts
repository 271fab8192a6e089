// apt's record of the packages that came in as dependencies, which `apt autoremove` may remove.
import type { Context } from '../../../../src/index.js';
import { tailOf } from '../../system/programs.js';
import type { InstalledPackage } from '../manager.js';
import { inOneLine, readText } from '../texts.js';
import { nativeArchitecture, withoutNative } from './database.js';
import { runApt } from './run-apt.js';

/** By their canonical names. */
async function readAutomatic(ctx: Context): Promise<Set<string>> {
  const text = (await readText(ctx, '/var/lib/apt/extended_states')) ?? '';
  const marks = [...text.matchAll(/^Package: (\S+)\nArchitecture: (\S+)\nAuto-Installed: 1$/gm)];
  const native = marks.length > 0 ? await nativeArchitecture(ctx) : '';
  return new Set(
    marks.map(([, name, architecture]) => withoutNative(`${name}:${architecture}`, native)),
  );
}

export const isAutomatic = async (ctx: Context, { provider }: InstalledPackage): Promise<boolean> =>
  (await ctx.share('host automatic packages', () => readAutomatic(ctx))).has(provider);

export async function markManual(ctx: Context, names: ReadonlySet<string>): Promise<void> {
  const marked = [...(await readAutomatic(ctx))].filter((name) => names.has(name));
  if (marked.length === 0) return;
  const result = await runApt(ctx, ['apt-mark', 'manual', ...marked]);
  if (result.status !== 0)
    ctx.notice(
      inOneLine(`apt-mark could not mark ${marked.join(', ')} as manual.${tailOf(result)}`),
    );
}
