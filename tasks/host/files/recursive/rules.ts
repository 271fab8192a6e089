// What each recursive directory asks of its tree, for the paths that are declared inside it.
import { posix } from 'node:path';
import type { FileMode } from '../modes.js';
import type { Ownership } from '../find-path.js';
import type { DeclaredPath } from './declared-paths.js';

export interface TreeRule extends Ownership {
  /** The directory's real path, and the one that is declared. */
  readonly top: string;
  readonly name: string;
  readonly mode: FileMode | undefined;
  readonly declared: readonly DeclaredPath[];
  /** The directory is yet to be made, so whatever its path now leads to is not in it. */
  readonly isNew?: boolean;
  /** Its task only reports what differs. */
  readonly isReadOnly?: boolean | undefined;
}

/** For each stack, by real path. A directory is always read before those that are declared in it. */
const rules = new WeakMap<readonly DeclaredPath[], Map<string, TreeRule>>();

export function noteRule(rule: TreeRule): TreeRule {
  rules.set(
    rule.declared,
    (rules.get(rule.declared) ?? new Map<string, TreeRule>()).set(rule.top, rule),
  );
  return rule;
}

/** The rule of the nearest recursive directory above a real path. */
export function ruleAbove(path: string, declared: readonly DeclaredPath[]): TreeRule | undefined {
  if (path === '/') return undefined;
  const parent = posix.dirname(path);
  return rules.get(declared)?.get(parent) ?? ruleAbove(parent, declared);
}
