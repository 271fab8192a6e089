import type { AttachedPolicy, PolicyDetail, Role } from '@aws-sdk/client-iam';
import type { Context } from '../../../src/index.js';
import { iam, listing } from '../client/api.js';
import { unlessDenied, unlessMissing } from '../client/errors.js';

export interface WholeRole extends Role {
  RolePolicyList?: PolicyDetail[] | undefined;
  AttachedManagedPolicies?: AttachedPolicy[] | undefined;
}

/** A role with its policies. IAM ignores the case of a name. */
export async function readRole(ctx: Context, name: string): Promise<WholeRole | undefined> {
  // Some credentials may read only certain roles.
  const all = await listing(ctx, 'roles', async (signal, narrow) =>
    narrow ? undefined : unlessDenied(readAll(ctx, signal)),
  );
  return all ? all.get(name.toLowerCase()) : readOne(ctx, name);
}

async function readAll(
  ctx: Context,
  signal: AbortSignal,
): Promise<Map<string, WholeRole> | undefined> {
  const [{ RoleDetailList = [] }, { Roles = [] }] = await Promise.all([
    iam(ctx, signal).getAccountAuthorizationDetails({ Filter: ['Role'], MaxItems: 1000 }),
    // Only this one tells a role's description and session length.
    iam(ctx, signal).listRoles({ MaxItems: 1000 }),
  ]);
  const details = new Map(RoleDetailList.map((role) => [role.RoleId, role]));
  // One listing is behind the other, and half a role would pass for one that has drifted.
  if (Roles.length !== details.size || Roles.some(({ RoleId }) => !details.has(RoleId)))
    return undefined;
  return new Map(
    Roles.map((role) => [role.RoleName!.toLowerCase(), { ...role, ...details.get(role.RoleId) }]),
  );
}

async function readOne(ctx: Context, RoleName: string): Promise<WholeRole | undefined> {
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
