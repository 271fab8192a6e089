// A dry run counts a successor on top of the object that it replaces. This counts it instead of that.
import { t, type Context } from '../../../src/index.js';
import { hasStatus, type ApiError } from '../client/api-error.js';
import { findKind, groupKind, groupOf, type ServedKind } from '../client/discovery.js';
import { isRecord, listAt, textAt, valueAt, type Json } from '../client/plain-data.js';
import { listCovering, type ObjectRef } from './read-object.js';

const EXCEEDED =
  /^\S+ "[^"]*" is forbidden: exceeded quota: ([^,]+), requested: (\S+), used: (\S+), limited: (\S+)$/;

export const exceedsQuota = (error: unknown): boolean =>
  hasStatus(error, 403) && EXCEEDED.test(error.message);

/** By a quota's name for a resource, in thousandths, so that sums are exact. */
type Usage = Map<string, bigint>;

function thousandths(quantity: unknown): bigint {
  const [whole, fraction = ''] = String(t.quantity.canonical(quantity ?? 0)).split('.');
  return BigInt(whole + fraction.padEnd(3, '0').slice(0, 3));
}

const toUsage = (quantities: unknown): Usage =>
  new Map(
    Object.entries(isRecord(quantities) ? quantities : {}).map(([name, value]) => [
      name,
      thousandths(value),
    ]),
  );

/** `cpu=1,memory=1Gi` */
const parseUsage = (text = ''): Usage =>
  toUsage(Object.fromEntries(text.split(',').map((pair) => pair.split('=') as [string, string])));

const ONE = thousandths(1);

function usageOf(served: ServedKind, object: Json): Usage {
  const { plural, apiVersion } = served;
  const group = groupOf(apiVersion);
  const usage: Usage = new Map([[`count/${plural}${group && `.${group}`}`, ONE]]);
  const kind = groupKind(served);
  if (kind === 'Pod' && ['Succeeded', 'Failed'].includes(textAt(object, 'status', 'phase') ?? ''))
    return usage;
  if (!group) usage.set(plural, ONE);
  const special = { Pod: usageOfPod, PersistentVolumeClaim: usageOfClaim, Service: usageOfService };
  if (!Object.hasOwn(special, kind)) return usage;
  return new Map([...usage, ...special[kind as keyof typeof special](object.spec)]);
}

function usageOfClaim(spec: unknown): Usage {
  const size = thousandths(valueAt(spec, 'resources', 'requests', 'storage'));
  const ofClass = `${textAt(spec, 'storageClassName')}.storageclass.storage.k8s.io`;
  return new Map([
    ['requests.storage', size],
    [`${ofClass}/requests.storage`, size],
    [`${ofClass}/persistentvolumeclaims`, ONE],
  ]);
}

function usageOfService(spec: unknown): Usage {
  const [type, ports] = [textAt(spec, 'type'), listAt(spec, 'ports')];
  const allocates = valueAt(spec, 'allocateLoadBalancerNodePorts') !== false;
  const exposed = ports.filter((port) => allocates || valueAt(port, 'nodePort'));
  const nodePorts = type === 'NodePort' || type === 'LoadBalancer' ? exposed.length : 0;
  return toUsage({
    'services.nodeports': nodePorts,
    'services.loadbalancers': type === 'LoadBalancer' ? 1 : 0,
  });
}

/** The sum of what runs side by side, or the largest init container if that is more. */
function usageOfPod(spec: unknown): Usage {
  const usageOfContainer = (container: unknown): [string, bigint][] => {
    const limits = toUsage(valueAt(container, 'resources', 'limits'));
    const requests = new Map([...limits, ...toUsage(valueAt(container, 'resources', 'requests'))]);
    return [
      ...requests,
      ...[...requests].map(([name, amount]): [string, bigint] => [`requests.${name}`, amount]),
      ...[...limits].map(([name, amount]): [string, bigint] => [`limits.${name}`, amount]),
    ];
  };
  const initial = listAt(spec, 'initContainers');
  const sidecars = initial.filter((one) => textAt(one, 'restartPolicy') === 'Always');
  const usage: Usage = new Map();
  for (const [name, amount] of [...listAt(spec, 'containers'), ...sidecars].flatMap(
    usageOfContainer,
  ))
    usage.set(name, (usage.get(name) ?? 0n) + amount);
  for (const [name, amount] of initial.flatMap(usageOfContainer))
    if (amount > (usage.get(name) ?? 0n)) usage.set(name, amount);
  return usage;
}

/** Whether a quota's scopes take in an object. One that is not known here does. */
function covers(quota: Json, { spec }: Json): boolean {
  const priority = textAt(spec, 'priorityClassName');
  const hasDeadline = valueAt(spec, 'activeDeadlineSeconds') !== undefined;
  const hasResources = [...usageOfPod(spec).keys()].some((name) => /^(cpu|memory)$/.test(name));
  const scopes = [
    ...listAt(quota, 'spec', 'scopes').map((scopeName) => ({ scopeName, operator: 'Exists' })),
    ...listAt(quota, 'spec', 'scopeSelector', 'matchExpressions'),
  ];
  return scopes.every((scope) => {
    const operator = textAt(scope, 'operator');
    const isListed = listAt(scope, 'values').includes(priority);
    const verdicts = {
      Terminating: hasDeadline,
      NotTerminating: !hasDeadline,
      BestEffort: !hasResources,
      NotBestEffort: hasResources,
      PriorityClass: valueAt(
        { In: isListed, NotIn: !isListed, Exists: !!priority, DoesNotExist: !priority },
        operator ?? '',
      ),
    };
    return valueAt(verdicts, textAt(scope, 'scopeName') ?? '') !== false;
  });
}

interface Quota {
  readonly name: string;
  readonly hard: Usage;
  readonly used: Usage;
  /** What the successor takes, and what the old object gives back. */
  readonly requested: Usage;
  readonly freed: Usage;
}

/** The quotas that the successor counts against. The server's refusal tells of one of them. */
async function quotasFor(
  ctx: Context,
  ref: ObjectRef,
  old: Json,
  successor: Json,
  refusal: ApiError | undefined,
): Promise<Quota[]> {
  const [, refuser, requestedText, usedText, hardText] =
    EXCEEDED.exec(refusal?.message ?? '') ?? [];
  const freed = usageOf(ref.served, old);
  // Admission gives a successor the class or the limits that it leaves out, as it did the old one.
  const storageClassName = valueAt(old, 'spec', 'storageClassName');
  const spec = { storageClassName, ...(successor.spec as Json | undefined) };
  const requested = new Map([
    ...(groupKind(ref.served) === 'Pod' ? freed : []),
    ...usageOf(ref.served, { spec }),
    ...(refuser ? parseUsage(requestedText) : []),
  ]);
  const served = await findKind(ctx, { apiVersion: 'v1', kind: 'ResourceQuota' });
  const listing = served && (await listCovering(ctx, served, ref.namespace));
  const quotas = [...(listing?.values() ?? [])].flatMap((quota): Quota[] => {
    const name = textAt(quota, 'metadata', 'name')!;
    if (textAt(quota, 'metadata', 'namespace') !== ref.namespace) return [];
    if (name !== refuser && !covers(quota, successor)) return [];
    const [hard, used] = [valueAt(quota, 'status', 'hard'), valueAt(quota, 'status', 'used')];
    const gives = covers(quota, old) ? freed : toUsage({});
    return [{ name, hard: toUsage(hard), used: toUsage(used), requested, freed: gives }];
  });
  if (!refuser || quotas.some(({ name }) => name === refuser)) return quotas;
  const [hard, used] = [parseUsage(hardText), parseUsage(usedText)];
  return [...quotas, { name: refuser, hard, used, requested, freed }];
}

/** By namespace, quota and resource: how much more each replacement in the plan will take. */
const plannedGrowth = (ctx: Context): Promise<Map<string, Map<string, bigint>>> =>
  ctx.share('kubernetes quota growth', async () => new Map<string, Map<string, bigint>>());

/** Why a quota would refuse the successor even once the old object is gone, if one would. */
export async function findQuotaShortage(
  ctx: Context,
  ref: ObjectRef,
  old: Json,
  successor: Json,
  refusal: ApiError | undefined,
): Promise<string | undefined> {
  if (ref.namespace === undefined) return undefined;
  const quotas = await quotasFor(ctx, ref, old, successor, refusal);
  const planned = ctx.phase === 'plan' ? await plannedGrowth(ctx) : undefined;
  for (const { name, hard, used, requested, freed } of quotas) {
    for (const [resource, limit] of hard) {
      const wanted = requested.get(resource) ?? 0n;
      if (wanted === 0n) continue;
      const given = freed.get(resource) ?? 0n;
      const key = `${ref.namespace} ${name} ${resource}`;
      const growth = planned?.get(key) ?? new Map<string, bigint>();
      growth.delete(ctx.task);
      const promised = [...growth.values()].reduce((sum, amount) => sum + amount, 0n);
      const left = limit - (used.get(resource) ?? 0n) + given - promised;
      if (wanted > left) {
        const others = promised > 0n ? ' and the other replacements are made' : '';
        return `exceeded quota: ${name}. It needs ${format(wanted)} of ${resource}, and ${format(left)} would be left once the old one is gone${others}.`;
      }
      if (wanted > given) planned?.set(key, growth.set(ctx.task, wanted - given));
    }
  }
  return undefined;
}

function format(amount: bigint): string {
  if (amount <= 0n) return '0';
  if (amount % ONE !== 0n) return `${amount}m`;
  const units = ['', 'Ki', 'Mi', 'Gi', 'Ti'];
  let [value, unit] = [amount / ONE, 0];
  for (; value % 1024n === 0n && unit < units.length - 1; unit++) value /= 1024n;
  return `${value}${units[unit]}`;
}
