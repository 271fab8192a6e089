import { hide } from '../core/objects.js';
import type { ChangeKind } from '../model/changes.js';

/** The words for each kind of change. They are for people: code goes by the kind. */
export const REASONS: Readonly<Record<ChangeKind, string>> = {
  missing: 'not there yet',
  differs: 'the values differ',
  content: 'the content differs',
  reference: 'refers to another object',
  unknown: 'known after apply',
  absent: 'declared ABSENT',
  undeclared: 'not declared',
  newMember: 'missing from the set',
  oldMember: 'not in the declared set',
  released: 'set by this stack, and no longer declared',
  shape: 'another kind of value',
  noIds: 'neither has an ID, and their fields differ',
  writeOnly: 'sent because another field changes',
  deleted: 'deleted',
};

/** Gives a change its `kind`, which is not enumerable, so that printing and JSON leave it out. */
export function withKind<T extends object>(change: T, kind: ChangeKind | undefined): T {
  if (kind) hide(change, 'kind', kind);
  return change;
}
