import { TrueupError, type Context } from '../../../src/index.js';
import { Host } from '../system/host.js';
import { describeType } from '../system/paths.js';
import { control } from './systemctl.js';
import { isMask, UnitFiles } from './unit-files.js';
import { RUNTIME_DIR, UNIT_DIR } from './unit-names.js';

export const isMasked = (state: string | undefined): boolean =>
  state?.startsWith('masked') ?? false;

/** The masks of a unit that `systemctl unmask` removes. */
export const ownMasksOf = (files: UnitFiles, unit: string): string[] =>
  [UNIT_DIR, RUNTIME_DIR]
    .filter((dir) => isMask(files.at(dir, unit)))
    .map((dir) => `${dir}/${unit}`);

export async function checkMasking(ctx: Context, unit: string): Promise<void> {
  const entry = (await UnitFiles.read(ctx)).at(UNIT_DIR, unit);
  if (!entry || isMask(entry)) return;
  throw new TrueupError(
    'OCCUPIED',
    `A mask would take the place of the ${describeType(entry.type)} ${UNIT_DIR}/${unit}.`,
    {
      hint: 'Declare { enabled: false, running: false } instead, or remove that first.',
    },
  );
}

/** `needsFile` is whether the unit has to exist afterwards. */
export async function checkUnmasking(
  ctx: Context,
  unit: string,
  needsFile: boolean,
): Promise<void> {
  const files = await UnitFiles.read(ctx);
  const masks = ownMasksOf(files, unit);
  const [path, entry] = files.candidatesFor(unit).find(([one]) => !masks.includes(one)) ?? [];
  if (masks.length === 0 || isMask(entry)) {
    throw new TrueupError(
      'OCCUPIED',
      `The unit ${unit} is masked through ${path ?? 'a generator'}, which is not its own mask.`,
      {
        hint: 'Unmask the template or the unit that it is an alias of, or remove that file.',
      },
    );
  }
  // A generator may make any other kind of unit.
  if (entry || !needsFile || !unit.endsWith('.service')) return;
  if (!(await ctx.use(Host).stat(ctx, `/etc/init.d/${unit.replace(/\.service$/, '')}`)))
    throw noSuchUnit(unit);
}

export const noSuchUnit = (unit: string): TrueupError =>
  new TrueupError('NOT_FOUND', `The host has no unit ${unit}.`, {
    hint: 'Correct the name, declare its package, or give its unit.',
  });

export async function unmask(ctx: Context, unit: string): Promise<void> {
  for (const path of ownMasksOf(await UnitFiles.read(ctx), unit))
    await control(ctx, 'unmask', unit, ...(path.startsWith(RUNTIME_DIR) ? ['--runtime'] : []));
}
