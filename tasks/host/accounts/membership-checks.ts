// The groups that a user is in, and those that a plan refuses.
import { TrueupError, type Task, type Context } from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { accounts, groupsWith, hasNumber, idOf, isNumeric } from './database.js';
import { isDeclared, knownItems } from './known.js';
import { GROUPS_TO_COME, namedGroups, type Memberships } from './memberships.js';

/** For `find`. A group that is declared twice is reported twice, so that the two sides are equal. */
export async function findMemberships(
  ctx: Context,
  user: Task & Memberships,
): Promise<{ groups: string[]; extraGroups?: string[] }> {
  const actual = groupsWith(await accounts(ctx, 'group'), user.name);
  const met = (declared: unknown): string[] =>
    knownItems(declared).filter((name) => actual.includes(name));
  const declared = met(user.groups);
  return {
    groups: actual.flatMap((name) =>
      declared.includes(name) ? declared.filter((one) => one === name) : name,
    ),
    ...(isDeclared(user.extraGroups) && { extraGroups: met(user.extraGroups) }),
  };
}

/** Refuses what useradd or usermod would. `values` has the fields that change. */
export async function checkMemberships(
  ctx: Context,
  user: Task & Memberships,
  values: Memberships,
): Promise<void> {
  if (isDeclared(user.groups) && isDeclared(user.extraGroups)) {
    throw invalid(
      'groups and extraGroups cannot both be given.',
      'Keep groups to name all of its groups, or extraGroups to add to those it has.',
    );
  }
  for (const field of ['groups', 'extraGroups'] as const) {
    const bad = knownItems(values[field]).find(
      (name) => isNumeric(name) || /^-|^$|[,:\n]/.test(name),
    );
    if (bad !== undefined)
      throw invalid(`${field} cannot hold ${JSON.stringify(bad)}.`, 'List each group by its name.');
  }
  const toCome = Reflect.get(user, GROUPS_TO_COME) as ReadonlySet<string> | undefined;
  const mayCome = (name: string): boolean =>
    ctx.provisional && (isNumeric(name) || (toCome?.has(name) ?? true));
  const local = await accounts(ctx, 'group');
  const supplementary = namedGroups({ ...values, group: undefined });
  const check = async (name: string): Promise<void> => {
    if (local.has(name) || mayCome(name)) return;
    if (isNumeric(name) && !(await hasNumber(ctx, 'group', Number(name)))) {
      throw new TrueupError('NOT_FOUND', `The host has no group ${name}.`, {
        hint: 'Correct the number, or declare a Group with this gid.',
      });
    }
    await idOf(ctx, 'group', name);
    if (!supplementary.includes(name)) return;
    throw new TrueupError('NOT_FOUND', `The host has no group ${name} in /etc/group.`, {
      hint: 'Only local groups can be joined. Change the others in their directory service.',
    });
  };
  await Promise.all(namedGroups(values).map(check));
}
