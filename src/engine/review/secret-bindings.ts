// With TRUEUP_KEY, a plan binds the secrets that it would write.
import { kindOf } from '../../core/brands.js';
import { isAbsent } from '../../core/markers.js';
import { isNil } from '../../core/objects.js';
import { canonicalText } from '../../diff/canonical-text.js';
import type { DiffNode } from '../../diff/diff-node.js';
import { toPlain } from '../../diff/display/plain.js';
import { present } from '../../diff/display/present.js';
import { DigestKey } from '../../inventory/digest-key.js';
import { fits, isContainer, partsOf } from '../../values/containers.js';
import { contains } from '../../values/scan.js';
import { concrete } from '../../values/untyped.js';
import type { AnyObservation } from '../observe/observation.js';
import type { Run } from '../run/run.js';

/** A secret's digest goes under its path with this before it. Alone, it names the key's ID. */
export const KEYED = '#';

type TaskDigests = Readonly<Record<string, string>>;

/** A keyed digest of each known secret in these fields. Generated and `once` values are not declared. */
export function secretBindingsOf(
  { inventory: { key, installation }, redactor }: Pick<Run, 'inventory' | 'redactor'>,
  { key: task, generated = [], taken = [] }: AnyObservation,
  fields: readonly DiffNode[],
): TaskDigests {
  if (!key) return {};
  const skipped = new Set([...generated, ...taken].map(({ path }) => path));
  const digests: Record<string, string> = {};
  const walk = (node: DiffNode): void => {
    const { field, expected, path } = node;
    if (isNil(expected) || isAbsent(expected) || skipped.has(path)) return;
    const type = concrete(field.type, expected);
    const hasNames = isContainer(type) && (type.kind === 'map' || type.kind === 'object');
    if (hasNames && !node.secretRoot && fits(type, expected)) {
      for (const part of partsOf(type, expected))
        walk(node.child(type, part.key, part.field, undefined, part.value));
      return;
    }
    const shown = present(node, expected);
    const isSecret =
      contains(shown, (found) => kindOf(found) === 'secret') || redactor.occursIn(toPlain(shown));
    const text = isSecret && !redactor.occursIn(path) && canonicalText(field, expected);
    if (text) digests[KEYED + path] = key.digest('planned', installation.stack, task, path, text);
  };
  fields.forEach(walk);
  return Object.keys(digests).length > 0 ? { [KEYED]: key.id, ...digests } : digests;
}

/** How a task's secrets depart from the reviewed ones, as clauses. A plan without a key binds none. */
export function changedSecrets(reviewed: TaskDigests, now: TaskDigests): string[] {
  if (reviewed[KEYED] === undefined) return [];
  const key = DigestKey.fromEnvironment();
  if (key?.id !== reviewed[KEYED]) {
    const which = key ? 'another TRUEUP_KEY than this one' : 'TRUEUP_KEY, which is not set now';
    return [`its secrets cannot be checked, since the plan was made with ${which}`];
  }
  const paths = Object.keys(reviewed)
    .filter((name) => name.startsWith(KEYED) && (now[name] ?? reviewed[name]) !== reviewed[name])
    .map((name) => name.slice(KEYED.length));
  return paths.length > 0 ? [`the secret in ${paths.join(', ')} has changed`] : [];
}
