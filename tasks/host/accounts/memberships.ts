// The groups of a user: which it names, and what it comes after.
import { isKnown, Task, type TaskLookup } from '../../../src/index.js';
import { accountMakersOf } from './account-makers.js';
import type { Account } from './database.js';
import { Group } from './group.js';
import { isDeclared, knownItems } from './known.js';

export interface Memberships {
  readonly group?: Account | undefined;
  readonly groups?: string[] | undefined;
  readonly extraGroups?: string[] | undefined;
}

type UserClass = abstract new () => Task;

/** Set on a declared user, if only its stack's users and groups can bring groups: their names. */
export const GROUPS_TO_COME = Symbol('groups to come');

/** The groups that it names, as far as they are known. */
export const namedGroups = ({ group, groups, extraGroups }: Memberships): string[] => [
  ...(typeof group === 'string' || typeof group === 'number' ? [String(group)] : []),
  ...knownItems(groups),
  ...knownItems(extraGroups),
];

/** For `findDependencies`: the declared groups that a user names, or would get as its own. */
export function groupTasksOf(stack: TaskLookup, user: Task & Memberships): Group[] {
  const wanted = [...namedGroups(user), ...(isDeclared(user.group) ? [] : [user.name])];
  return stack
    .all(Group)
    .filter(
      ({ name, gid }) =>
        wanted.includes(name) || (typeof gid === 'number' && wanted.includes(String(gid))),
    );
}

const namesByStack = new WeakMap<readonly Task[], ReadonlySet<string> | undefined>();

/** For `findDependencies`: notes which missing groups a plan has to allow for. */
export function noteGroupsToCome(stack: TaskLookup, user: Task, User: UserClass): void {
  const makers = accountMakersOf(stack);
  if (!namesByStack.has(makers)) {
    const areAccounts = makers.every((one) => [User, Group].some((Class) => one instanceof Class));
    namesByStack.set(makers, areAccounts ? new Set(makers.map(({ name }) => name)) : undefined);
  }
  Object.assign(user, { [GROUPS_TO_COME]: namesByStack.get(makers) });
}

/** For `PREFER_AFTER`: the tasks that may bring a group that no `Group` is known to declare. */
export function likelyGroupMakers(
  stack: TaskLookup,
  user: Task & Memberships,
  User: UserClass,
): Task[] {
  const makerOf = (name: string): Task | undefined =>
    stack.get(Group, name) ?? stack.get(User, name);
  const needsPackages =
    !isKnown(user.extraGroups) || knownItems(user.extraGroups).some((name) => !makerOf(name));
  return [
    ...namedGroups(user).flatMap((name) => makerOf(name) ?? []),
    ...(isKnown([user.group, user.groups, user.extraGroups]) ? [] : stack.all(Group)),
    ...(needsPackages ? accountMakersOf(stack) : []).filter(
      (one) => Reflect.get(one.constructor, 'makesAccounts') === true,
    ),
  ];
}
