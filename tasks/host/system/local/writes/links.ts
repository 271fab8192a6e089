import * as fs from 'node:fs';
import { dirname } from 'node:path';
import type { Context } from '../../../../../src/index.js';
import type { Attributes, LinkOptions } from '../../machine.js';
import { appeared } from '../../paths.js';
import { applyAttributesByPath } from './attributes.js';
import { flushDirectory, inDirectory, prepareTempPath, tryCreate } from './directories.js';
import { guardedWrite } from './guarded-write.js';
import { statOf } from '../reads.js';

/** Makes a link, and removes it again unless all of `finish` succeeds. */
function makeLink(path: string, target: string, attributes: Attributes, finish?: () => void): void {
  fs.symlinkSync(target, path);
  try {
    applyAttributesByPath(path, attributes);
    finish?.();
  } catch (error) {
    fs.unlinkSync(path);
    throw error;
  }
}

export function writeLink(
  ctx: Context,
  path: string,
  target: string,
  options: LinkOptions,
): Promise<void> {
  const write = (at: string): Promise<void> => {
    if (options.replace) {
      const [old, tempPath] = [statOf(at), prepareTempPath(at)];
      const { uid = old?.uid, gid = old?.gid } = options;
      makeLink(tempPath, target, { ...options, uid, gid }, () => fs.renameSync(tempPath, at));
    } else if (!tryCreate(() => makeLink(at, target, options))) throw appeared(path);
    return flushDirectory(dirname(at));
  };
  return guardedWrite(ctx, `write ${path}`, () => inDirectory(path, write));
}
