import { TrueupError } from '../../../../src/index.js';
import { textAt, type Json } from '../../client/plain-data.js';
import { HOOK, holdsData } from '../hooks/hook.js';
import { KEEP, PROTECT, REPLACE } from './policy.js';

const ARGO = 'argocd.argoproj.io/sync-options';

/** By annotation or label, the values in it that ask for the object to stay. */
const MARKS: readonly (readonly [key: string, ...values: string[]])[] = [
  [KEEP, 'true'],
  ['helm.sh/resource-policy', 'keep'],
  [ARGO, 'Prune=false', 'Delete=false', 'Prune=confirm', 'Delete=confirm'],
  ['kustomize.toolkit.fluxcd.io/prune', 'disabled'],
  ['kustomize.toolkit.fluxcd.io/reconcile', 'disabled'],
];

const annotation = (object: Json, key: string): string | undefined =>
  textAt(object, 'metadata', 'annotations', key);

/**
 * Why an object is to be kept, as a clause, if any of its versions says so. The first version that
 * has `trueup/keep` overrules all other marks. With a `kind`, as `groupKind` spells it, being a
 * hook that holds data counts too.
 */
export function whyKept(kind: string | undefined, versions: readonly Json[]): string | undefined {
  if (versions.map((one) => annotation(one, KEEP)).find(Boolean) === 'false') return undefined;
  for (const object of versions) {
    for (const [key, ...values] of MARKS) {
      const text = annotation(object, key) ?? textAt(object, 'metadata', 'labels', key) ?? '';
      const given = text.split(',').map((one) => one.trim().toLowerCase());
      const value = values.find((one) => given.includes(one.toLowerCase()));
      if (value) return `it is marked ${key}: ${value}`;
    }
    if (kind && annotation(object, HOOK) && (holdsData(kind) || kind === 'Secret'))
      return 'it is a hook that holds data, which Helm leaves too';
  }
  return undefined;
}

/** The first version that has the annotation counts. The engine knows only of a declared one. */
export const isProtected = (versions: readonly Json[]): boolean =>
  versions.map((one) => annotation(one, PROTECT)).find(Boolean) === 'true';

/** Refuses to delete an object that is to be kept. Only its own annotation lets it be replaced. */
export function checkNotKept(kind: string, declared: Json, live: Json, isReplaced: boolean): void {
  if (isProtected([declared, live])) {
    throw new TrueupError(
      'PROTECTED',
      `It has the annotation ${PROTECT}, so it cannot be deleted.`,
      {
        hint: 'If that is meant, set that to "false". To leave it be, run trueup forget.',
      },
    );
  }
  const why = whyKept(kind, [declared, live]);
  if (!why || (isReplaced && annotation(declared, REPLACE) === 'true')) return;
  throw new TrueupError('DELETE_REFUSED', `${why.replace(/^it/, 'It')}.`, {
    hint: `If that is meant, give it the annotation ${isReplaced ? `${REPLACE}: "true"` : `${KEEP}: "false"`}.`,
  });
}
