import type { Stats } from 'node:fs';
import { t } from '../../../src/index.js';

/** `'0644'`, `0o644` or `'u=rw,g=r,o=r'`. */
export type FileMode = string | number;

export const modeOf = (stats: Stats): string => t.fileMode.canonical(stats.mode & 0o7777);

export const modeBits = (mode: FileMode | undefined): number | undefined =>
  mode === undefined ? undefined : parseInt(t.fileMode.canonical(mode), 8);
