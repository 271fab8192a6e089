// What an object counts for in a ResourceQuota.
import { t } from '../../../../src/index.js';
import { groupKind, groupOf, type ServedKind } from '../../client/discovery.js';
import { isRecord, listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';

/** By a quota's name for a resource, in thousandths, so that sums are exact. */
export type Usage = Map<string, bigint>;

function thousandths(quantity: unknown): bigint {
  const [whole, fraction = ''] = String(t.quantity.canonical(quantity ?? 0)).split('.');
  return BigInt(whole + fraction.padEnd(3, '0').slice(0, 3));
}

export const toUsage = (quantities: unknown): Usage =>
  new Map(
    Object.entries(isRecord(quantities) ? quantities : {}).map(([name, value]) => [
      name,
      thousandths(value),
    ]),
  );

/** `cpu=1,memory=1Gi` */
export const parseUsage = (text = ''): Usage =>
  toUsage(Object.fromEntries(text.split(',').map((pair) => pair.split('=') as [string, string])));

const ONE = thousandths(1);

export function usageOf(served: ServedKind, object: Json): Usage {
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
export function covers(quota: Json, { spec }: Json): boolean {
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

export function formatAmount(amount: bigint): string {
  if (amount <= 0n) return '0';
  if (amount % ONE !== 0n) return `${amount}m`;
  const units = ['', 'Ki', 'Mi', 'Gi', 'Ti'];
  let [value, unit] = [amount / ONE, 0];
  for (; value % 1024n === 0n && unit < units.length - 1; unit++) value /= 1024n;
  return `${value}${units[unit]}`;
}
