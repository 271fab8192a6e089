import type { IpPermission, SecurityGroupRule as ApiRule } from '@aws-sdk/client-ec2';
import { isKnown, t, type Context, type Found } from '../../../src/index.js';
import { ec2, listing } from '../client/api.js';
import { invalid, unlessMissing } from '../client/errors.js';
import { checkText, FORMS } from '../base/limits.js';
import type { Rule } from './security-group.js';

const NAMES = new Map(Object.entries({ all: '-1', 1: 'icmp', 6: 'tcp', 17: 'udp', 58: 'icmpv6' }));
const WITH_PORTS = ['tcp', 'udp', 'icmp', 'icmpv6'];

/** A protocol by its name or its number. */
export const protocol = t.custom({
  name: 'protocol',
  canonical: (value: unknown): string => {
    const text = String(value).toLowerCase();
    const name = NAMES.get(text) ?? text;
    if (WITH_PORTS.includes(name) || (/^(?:-1|0|[1-9]\d*)$/.test(name) && Number(name) < 256))
      return name;
    throw new Error('must be tcp, udp, icmp, icmpv6, a protocol number, or -1 for all');
  },
});

const hasPorts = (ipProtocol: unknown): boolean =>
  WITH_PORTS.includes(protocol.canonical(ipProtocol));

type FoundRule = Found<Rule> & { id?: string | undefined };
type AnyRule = Partial<Rule> | FoundRule;

/** Refuses a rule that AWS would reject, or would read as a wider one than it seems. */
export function checkRule(rule: Partial<Rule>, place: string): void {
  const { ipProtocol, fromPort, toPort, cidrIpv4, cidrIpv6, prefixListId, referencedGroup } = rule;
  checkText(`${place} has a description that`, rule.description, FORMS.description);
  if (ipProtocol === undefined || !isKnown([ipProtocol, fromPort, toPort])) return;
  const peers = [cidrIpv4, cidrIpv6, prefixListId, referencedGroup, rule.self].filter(Boolean);
  if (peers.length !== 1) {
    throw invalid(
      `${place} names ${peers.length} peers, and needs exactly one.`,
      'Give cidrIpv4, cidrIpv6, prefixListId or referencedGroup; in a list, self is one too.',
    );
  }
  if (hasPorts(ipProtocol)) {
    if (fromPort !== undefined && toPort !== undefined) return;
    throw invalid(
      `${place} needs fromPort and toPort for the protocol ${ipProtocol}.`,
      'For ICMP they are the type and the code, with -1 for any.',
    );
  }
  if (!fromPort && !toPort) return;
  throw invalid(
    `${place} gives ports for the protocol ${ipProtocol}, for which AWS opens every port.`,
    'Use tcp or udp, or leave the ports out.',
  );
}

/** A protocol without ports is given those from 0 to 0, which is how many tools spell "none". */
export function foundRule(rule: ApiRule): FoundRule {
  const ported = hasPorts(rule.IpProtocol);
  return {
    id: rule.SecurityGroupRuleId,
    ipProtocol: rule.IpProtocol,
    fromPort: ported ? rule.FromPort : 0,
    toPort: ported ? rule.ToPort : 0,
    cidrIpv4: rule.CidrIpv4,
    cidrIpv6: rule.CidrIpv6,
    prefixListId: rule.PrefixListId,
    referencedGroup: rule.ReferencedGroupInfo?.GroupId,
    self: rule.ReferencedGroupInfo?.GroupId === rule.GroupId,
    description: rule.Description ?? '',
  };
}

export function permission(rule: AnyRule, groupId: string): IpPermission {
  const { cidrIpv4, cidrIpv6, prefixListId, referencedGroup: group } = rule;
  const GroupId = rule.self ? groupId : typeof group === 'object' ? group.id : group;
  const Description = rule.description || undefined;
  return {
    IpProtocol: protocol.canonical(rule.ipProtocol),
    ...(hasPorts(rule.ipProtocol) && { FromPort: rule.fromPort, ToPort: rule.toPort }),
    ...(cidrIpv4 && { IpRanges: [{ CidrIp: cidrIpv4, Description }] }),
    ...(cidrIpv6 && { Ipv6Ranges: [{ CidrIpv6: t.cidr.canonical(cidrIpv6), Description }] }),
    ...(prefixListId && { PrefixListIds: [{ PrefixListId: prefixListId, Description }] }),
    ...(GroupId && { UserIdGroupPairs: [{ GroupId, Description }] }),
  };
}

/**
 * Equal for two rules that AWS counts as one, or undefined if that cannot be told yet. A group that
 * has no ID yet goes by its task's name.
 */
export function ruleKey(rule: AnyRule, groupId: string): string | undefined {
  const { ipProtocol, fromPort, toPort, cidrIpv4, cidrIpv6, prefixListId, self } = rule;
  const group = rule.referencedGroup;
  const referencedGroup = typeof group === 'object' ? groupKey(group) : group;
  const essence = { ipProtocol, fromPort, toPort, cidrIpv4, cidrIpv6, prefixListId, self };
  if (ipProtocol === undefined || !isKnown(essence) || (group && !referencedGroup))
    return undefined;
  return JSON.stringify(permission({ ...essence, referencedGroup }, groupId));
}

export const groupKey = ({ id, name }: { id?: string; name: string }): string =>
  typeof id === 'string' ? id : name;

export async function rulesOf(ctx: Context, groupId: string): Promise<ApiRule[]> {
  const { SecurityGroupRules = [] } = await listing(ctx, 'rules', (signal, narrow) =>
    ec2(ctx, signal).describeSecurityGroupRules(
      narrow ? { Filters: [{ Name: 'group-id', Values: [groupId] }] } : {},
    ),
  );
  return SecurityGroupRules.filter(({ GroupId }) => GroupId === groupId);
}

export const directionOf = (isEgress: boolean | undefined): 'Egress' | 'Ingress' =>
  isEgress ? 'Egress' : 'Ingress';

/** Adds before it revokes, so that traffic which both lists allow is never cut. */
export async function changeRules(
  ctx: Context,
  GroupId: string,
  direction: 'Egress' | 'Ingress',
  { added, removed }: { added: AnyRule[]; removed: FoundRule[] },
): Promise<void> {
  const key = (rule: AnyRule): string | undefined => ruleKey(rule, GroupId);
  const [before, after] = [new Set(removed.map(key)), new Set(added.map(key))];
  const input = (rules: AnyRule[]): { GroupId: string; IpPermissions: IpPermission[] } => ({
    GroupId,
    IpPermissions: rules.map((rule) => permission(rule, GroupId)),
  });
  const fresh = added.filter((rule) => !before.has(key(rule)));
  const reworded = added.filter((rule) => before.has(key(rule)));
  const stale = removed.filter((rule) => !after.has(key(rule)));
  if (fresh.length > 0) await ec2(ctx)[`authorizeSecurityGroup${direction}`](input(fresh));
  if (reworded.length > 0)
    await ec2(ctx)[`updateSecurityGroupRuleDescriptions${direction}`](input(reworded));
  if (stale.length === 0) return;
  const SecurityGroupRuleIds = stale.map(({ id }) => id!);
  await unlessMissing(
    ec2(ctx)[`revokeSecurityGroup${direction}`]({ GroupId, SecurityGroupRuleIds }),
  );
}
