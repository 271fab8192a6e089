// An apply removes only what its manager has set. A default, a mirror or another manager's value
// can thus stay beside a declared one that excludes it. Such a field is taken over, and so removed.
import { groupKind, type Kind } from '../../client/discovery.js';
import { isRecord, listAt, valueAt, type Json } from '../../client/plain-data.js';
import { fieldAt, itemKey, sameItem, type FieldSet } from './field-set.js';
import type { ManagedFields } from './managed-fields.js';
import { fieldsOf, pairsOf, type Pair } from './pairs.js';
import { isBuiltInGroup } from '../checks/schema.js';

/** Where a rule holds: the map's kind and name, as in `Service:spec`. */
type Place = RegExp;

/** Keys of which a map may have only one. */
const ONE_OF: readonly (readonly [Place, ...string[]])[] = [
  [/\.env$/, 'value', 'valueFrom'],
  [/\.valueFrom$/, 'fieldRef', 'resourceFieldRef', 'configMapKeyRef', 'secretKeyRef', 'fileKeyRef'],
  [/Probe$|\.lifecycle\.\w+$/, 'exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'],
  [/\.volumeMounts$/, 'subPath', 'subPathExpr'],
  [/\.resourceClaims$/, 'resourceClaimName', 'resourceClaimTemplateName'],
  [/\.clientConfig$/, 'url', 'service'],
  [/^PodDisruptionBudget\.policy:spec$/, 'minAvailable', 'maxUnavailable'],
  [/^Ingress\..*\.defaultBackend$/, 'service', 'resource'],
  [/^Ingress\..*\.service\.port$/, 'name', 'number'],
];

/** A field that a map may have only with one value of another key. */
interface Variant {
  readonly place: Place;
  readonly field: string;
  readonly key: string;
  readonly value: string;
}

/** Of the variants below, only this is what a key that is left out defaults to. */
const DEFAULT_STRATEGY = 'RollingUpdate';

const VARIANTS: readonly Variant[] = (
  [
    [/\.(strategy|updateStrategy)$/, 'rollingUpdate', 'type', DEFAULT_STRATEGY],
    [/\.(seccomp|appArmor)Profile$/, 'localhostProfile', 'type', 'Localhost'],
    [/^CustomResourceDefinition\..*:spec\.conversion$/, 'webhook', 'strategy', 'Webhook'],
    [/^Service:spec$/, 'loadBalancerSourceRanges', 'type', 'LoadBalancer'],
    [/^Service:spec$/, 'externalName', 'type', 'ExternalName'],
  ] as const
).map(([place, field, key, value]) => ({ place, field, key, value }));

/** The server copies whichever of these a pod's spec has to the other. The first one wins. */
const ACCOUNT = ['serviceAccountName', 'serviceAccount'];

const has = (map: Json, key: string): boolean => valueAt(map, key) !== undefined;

const undeclaredKeys = ({ declared, live }: Pair): string[] =>
  Object.keys(live).filter((key) => has(live, key) && !has(declared, key));

const newKeys = ({ declared, live }: Pair): string[] =>
  Object.keys(declared).filter((key) => !has(live, key));

/** The live fields that cannot stay beside what is declared. */
export function findExcluded(
  kind: Kind,
  declared: Json,
  live: Json,
  fields: ManagedFields,
): FieldSet[] {
  return pairsOf(declared, live, fields.all).flatMap((pair) => {
    const { keys } = pair;
    if (!keys) return [];
    const place = `${groupKind(kind)}:${pair.name}`;
    const excluded = [
      ...rivalsIn(pair, place),
      ...(isBuiltInGroup(kind.apiVersion) ? builtInRivalsIn(pair, place, fields) : []),
    ];
    return [
      ...undeclaredKeys(pair)
        .filter((key) => excluded.includes(key))
        .map((key) => fieldAt([...keys, `f:${key}`])),
      ...(isBuiltInGroup(kind.apiVersion) ? renumberedPorts(pair, place, fields) : []).map((key) =>
        fieldAt([...keys, 'f:ports', key]),
      ),
    ];
  });
}

/** These also hold for the pod templates of custom objects. */
function rivalsIn(pair: Pair, place: string): string[] {
  const added = newKeys(pair);
  return ONE_OF.flatMap(([where, ...members]) =>
    where.test(place) && members.some((key) => added.includes(key)) ? members : [],
  );
}

function builtInRivalsIn(pair: Pair, place: string, { own, others }: ManagedFields): string[] {
  const { declared, live } = pair;
  const isDropped = (key: string): boolean =>
    !has(declared, key) && fieldsOf(own, pair, key) !== undefined && !fieldsOf(others, pair, key);
  const changes = (key: string): boolean =>
    has(declared, key) ? declared[key] !== (live[key] ?? '') : isDropped(key);

  // A volume has a name and one source.
  if (place.endsWith('spec.volumes')) return newKeys(pair).length > 0 ? undeclaredKeys(pair) : [];
  const variants = VARIANTS.flatMap(({ place: where, field, key, value }) => {
    if (!where.test(place)) return [];
    if (has(declared, field)) return has(live, field) || live[key] === value ? [] : [key];
    const next = declared[key] || (value === DEFAULT_STRATEGY ? value : undefined);
    return changes(key) && next !== value ? [field] : [];
  });
  const isRestored =
    has(live, 'containers') && !declared.serviceAccountName && ACCOUNT.some(changes);
  const restored = isRestored ? ACCOUNT : [];
  const unverified = place.startsWith('APIService.') && declared.insecureSkipTLSVerify === true;
  return [...variants, ...restored, ...(unverified ? ['caBundle'] : [])];
}

/** Ports are merged by number, so one whose number was edited would stay, under a name in use. */
function renumberedPorts(pair: Pair, place: string, { all }: ManagedFields): string[] {
  const wanted = listAt(pair.declared, 'ports');
  const nameOf = (port: unknown): unknown => valueAt(port, 'name') || undefined;
  const stored = listAt(pair.live, 'ports').flatMap((port) => {
    const key = itemKey(fieldsOf(all, pair, 'ports'), port);
    return key ? { key, name: nameOf(port) } : [];
  });
  const missing = wanted.filter((port) => !stored.some(({ key }) => sameItem(key, port)));
  // Only a Service's sole port may be without a name.
  const clashes = (name: unknown, other: unknown): boolean =>
    name === undefined || other === undefined ? place === 'Service:spec' : name === other;
  return stored
    .filter(({ key }) => !wanted.some((port) => sameItem(key, port)))
    .filter(({ name }) => missing.some((port) => clashes(name, nameOf(port))))
    .map(({ key }) => key);
}

/** How many suspects are tried. Each costs a dry run. */
const MAX_SUSPECTS = 12;
const DISCRIMINATORS = ['type', 'kind', 'mode', 'strategy'];

/**
 * For a refusal that no rule above prevents: the choices of fields that may be in the way, to be
 * tried in turn. First comes what others hold of the maps that are dropped, since half a probe is
 * invalid. In a custom object, any neighbour of a new key or a changed type may be its alternative.
 */
export function findSuspects(
  kind: Kind,
  declared: Json,
  live: Json,
  { own, others, all }: ManagedFields,
): FieldSet[][] {
  const remainders: FieldSet[] = [];
  const neighbours: FieldSet[][] = [];
  for (const pair of pairsOf(declared, live, all)) {
    if (!pair.keys || pair.path.length === 0 || pair.path.includes('metadata')) continue;
    const isSwitched =
      newKeys(pair).length > 0 ||
      DISCRIMINATORS.some(
        (key) => has(pair.declared, key) && pair.declared[key] !== pair.live[key],
      );
    for (const key of undeclaredKeys(pair)) {
      const field = fieldAt([...pair.keys, `f:${key}`]);
      const [ours, theirs] = [own, others].map((set) => fieldsOf(set, pair, key) !== undefined);
      if (ours && theirs && isRecord(pair.live[key])) remainders.push(field);
      else if (theirs && isSwitched && !isBuiltInGroup(kind.apiVersion)) neighbours.push([field]);
    }
  }
  const together = remainders.length > 1 ? [remainders] : [];
  return [
    ...[...remainders.map((one) => [one]), ...neighbours].slice(0, MAX_SUSPECTS),
    ...together,
  ];
}
