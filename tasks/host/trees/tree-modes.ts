// The modes of a tree's files and directories, where `fileMode` and `directoryMode` leave them open.
import type { Attributes, Entry } from '../system/machine.js';
import { isClosed } from '../files/privacy.js';
import { differingAttributes } from './compare-members.js';
import type { SourceMember } from './tree-source.js';

const OTHERS_WRITE = 0o002;
const STICKY = 0o1000;

const executable = (mode: number): number => mode | 0o100 | ((mode & 0o044) >> 2);

/** Of a file that is new, or whose mode is declared. */
export function modeOfNewFile(
  { isExecutable, isPrivate }: SourceMember,
  fileMode: number | undefined,
): number {
  const mode = fileMode ?? (isPrivate ? 0o600 : 0o644);
  return isExecutable ? executable(mode) : mode;
}

function withExecutableBit({ isExecutable }: SourceMember, mode: number): number {
  if (isExecutable === ((mode & 0o100) !== 0)) return mode;
  return isExecutable ? executable(mode & 0o777) : mode & 0o666;
}

/** It keeps its mode, but for what would let others read a private file, change it, or gain rights. */
export function modeOfOwnFile(member: SourceMember, present: Entry): number {
  const allowed = member.isPrivate && !isClosed(present) ? 0o700 : 0o777 & ~OTHERS_WRITE;
  return withExecutableBit(member, present.mode & allowed);
}

/** A set-ID bit was given to a file with this owner, so it does not outlast that. */
export function modeOfForeignFile(member: SourceMember, present: Entry, owner: Attributes): number {
  const keepsSetId = differingAttributes(present, owner).length === 0;
  return withExecutableBit(member, keepsSetId ? present.mode : present.mode & 0o777);
}

/** Others may list it and pass through it only as far as they may in the source. */
export const modeOfNewDirectory = (inSource: Entry): number =>
  isClosed(inSource) ? 0o700 : inSource.mode & 0o004 ? 0o755 : 0o711;

/** As for a file. With the sticky bit, others cannot replace what is in it, and may go on writing. */
export function modeOfOwnDirectory(inSource: Entry, { mode }: Entry): number {
  if (isClosed(inSource) && !isClosed({ type: 'directory', mode })) return mode & ~0o077;
  return mode & STICKY ? mode : mode & ~OTHERS_WRITE;
}
