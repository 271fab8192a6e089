// What a declared object needs, so that it is not deleted from under it.
import { TrueupError, type Context } from '../../../../src/index.js';
import { addressOfGroupKind, groupKind, type Kind } from '../../client/discovery.js';
import { listAt, textAt, type Json } from '../../client/plain-data.js';
import { referencesOf, type DeclaredObject, type Reference } from '../order/ordering.js';

const ownersIn = (content: Json): Reference[] =>
  listAt(content, 'metadata', 'ownerReferences').flatMap((owner) =>
    textAt(owner, 'apiVersion') && textAt(owner, 'kind')
      ? { kind: groupKind(owner as Kind), name: textAt(owner, 'name') }
      : [],
  );

/** Each in both scopes, which spares a discovery: a kind has objects in only one of them. */
const addressesOf = (
  ctx: Context,
  references: readonly Reference[],
  ownNamespace: string | undefined,
): Promise<string[]> =>
  Promise.all(
    references.flatMap(({ kind, name, namespace = ownNamespace, optional }) =>
      name === undefined || optional
        ? []
        : [namespace, undefined].map((scope) => addressOfGroupKind(ctx, kind, scope, name)),
    ),
  );

/** The addresses of the objects that one in `namespace` cannot do without, and of its owners. */
export const needsOf = (
  ctx: Context,
  object: DeclaredObject<unknown>,
  namespace: string | undefined,
): Promise<string[]> =>
  addressesOf(ctx, [...referencesOf(object), ...ownersIn(object.content)], namespace);

/** By the address of an owner: the addresses of its declared dependents, and their tasks. */
const dependents = (ctx: Context): Promise<Map<string, Map<string, string>>> =>
  ctx.share('kubernetes dependents', async () => new Map<string, Map<string, string>>());

/** Records an existing object's declared owners. A plan checks deletions after all its diffs. */
export async function noteOwners(
  ctx: Context,
  declared: Json,
  namespace: string | undefined,
  locate: () => Promise<string>,
): Promise<void> {
  if (ctx.phase !== 'plan') return;
  for (const owner of await addressesOf(ctx, ownersIn(declared), namespace)) {
    const [all, address] = [await dependents(ctx), await locate()];
    all.set(owner, (all.get(owner) ?? new Map<string, string>()).set(address, ctx.task));
  }
}

/** Refuses to delete an owner, since the cluster would collect a declared object that stays. */
export async function checkDependents(
  ctx: Context,
  owner: string,
  deleting: ReadonlySet<string>,
): Promise<void> {
  if (ctx.phase !== 'plan') return;
  for (const [address, task] of (await dependents(ctx)).get(owner) ?? []) {
    if (deleting.has(address)) continue;
    throw new TrueupError('DELETE_REFUSED', `It owns ${task}, which would be deleted with it.`, {
      hint: 'First apply that task without the entry in ownerReferences, or remove it too.',
    });
  }
}
