// The texts of a package system: its configuration, and what its tools print.
import { decodeText, type Context } from '../../../src/index.js';
import { errorCode } from '../system/errors.js';
import { Host, machineOf, realPathOf } from '../system/host.js';

/** The text of a file of the host, or undefined if there is none. */
export async function readText(ctx: Context, path: string): Promise<string | undefined> {
  const bytes = await ctx.use(Host).readFile(ctx, path);
  return bytes && decodeText(bytes);
}

/**
 * The texts of the files in a folder whose names match, by their paths on the host. Those that may
 * not be read are left out, as the tools leave them out for a user without root rights.
 */
export async function readTexts(
  ctx: Context,
  folder: string,
  names: RegExp,
): Promise<Map<string, string>> {
  const entries = await machineOf(ctx).list(await realPathOf(ctx, folder, { follow: true }));
  const read = async (path: string): Promise<[string, string][]> => {
    const text = await readText(ctx, path).catch((error: unknown) => {
      if (errorCode(error) !== 'EACCES') throw error;
      return undefined;
    });
    return text === undefined ? [] : [[path, text]];
  };
  const files = [...entries].filter(([name, { type }]) => names.test(name) && type !== 'directory');
  return new Map((await Promise.all(files.map(([name]) => read(`${folder}/${name}`)))).flat());
}

/** For a notice, which has no line breaks. */
export const inOneLine = (text: string): string => text.trim().replace(/\s*\n\s*/g, ' ');
