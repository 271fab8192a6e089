import type { AttachedPolicy, PolicyDetail, Role } from '@aws-sdk/client-iam';
import type { Context } from '../../../src/index.js';
import { iam, sharedRead } from '../client/api.js';
import { unlessDenied, unlessMissing } from '../client/errors.js';

export interface RoleDetails extends Role {
  RolePolicyList?: PolicyDetail[] | undefined;
  AttachedManagedPolicies?: AttachedPolicy[] | undefined;
}

/** A role with its policies. IAM ignores the case of a name. */
export async function readRole(ctx: Context, name: string): Promise<RoleDetails | undefined> {
  // Credentials that may not list all roles fall back to reading this one.
  const all = await sharedRead(ctx, 'roles', async (signal, single) =>
    single ? undefined : unlessDenied(readAll(ctx, signal)),
  );
  return all ? all.get(name.toLowerCase()) : readOne(ctx, name);
}

async function readAll(
  ctx: Context,
  signal: AbortSignal,
): Promise<Map<string, RoleDetails> | undefined> {
  const [{ RoleDetailList = [] }, { Roles = [] }] = await Promise.all([
    iam(ctx, signal).getAccountAuthorizationDetails({ Filter: ['Role'], MaxItems: 1000 }),
    // Only ListRoles gives a role's description and session length.
    iam(ctx, signal).listRoles({ MaxItems: 1000 }),
  ]);
  const details = new Map(RoleDetailList.map((role) => [role.RoleId, role]));
  // If the listings disagree, one is stale. A role with half its data would look like drift.
  if (Roles.length !== details.size || Roles.some(({ RoleId }) => !details.has(RoleId)))
    return undefined;
  return new Map(
    Roles.map((role) => [role.RoleName!.toLowerCase(), { ...role, ...details.get(role.RoleId) }]),
  );
}

async function readOne(ctx: Context, RoleName: string): Promise<RoleDetails | undefined> {
  const [role, inline, attached] = await Promise.all([
    unlessMissing(iam(ctx).getRole({ RoleName })),
    unlessMissing(iam(ctx).listRolePolicies({ RoleName })),
    unlessMissing(iam(ctx).listAttachedRolePolicies({ RoleName })),
  ]);
  if (!role?.Role) return undefined;
  const policies = await Promise.all(
    (inline?.PolicyNames ?? []).map((PolicyName) =>
      unlessMissing(iam(ctx).getRolePolicy({ RoleName, PolicyName })),
    ),
  );
  return {
    ...role.Role,
    RolePolicyList: policies.flatMap((one) => one ?? []),
    AttachedManagedPolicies: attached?.AttachedPolicies,
  };
}
