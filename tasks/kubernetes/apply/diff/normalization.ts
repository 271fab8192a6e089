// What the server is known to do to a declared value, for a plan that can make no dry run.
import { isDeepStrictEqual } from 'node:util';
import { t } from '../../../../src/index.js';
import type { Kind } from '../../client/discovery.js';
import {
  isRecord,
  listAt,
  textAt,
  valueAt,
  type Json,
  type Path,
} from '../../client/plain-data.js';
import { fieldsAt, type FieldSet } from './field-set.js';
import { isBuiltInGroup } from '../checks/schema.js';

export const isEmpty = (value: unknown): boolean =>
  Array.isArray(value) || isRecord(value) ? Object.keys(value).length === 0 : !value;

const words = (text: string): ReadonlySet<unknown> => new Set(text.split(/\s+/));

/** Maps whose keys are the user's. They are dropped when empty, but their empty values are kept. */
const STRING_MAPS = words(`annotations labels matchLabels nodeSelector data binaryData parameters
  volumeAttributes options`);
const QUANTITY_MAPS = words(`limits requests hard capacity overhead podFixed max min default
  defaultRequest maxLimitRequestRatio`);
const QUANTITIES = words('sizeLimit divisor averageValue');
/** `false` and `0` are dropped only from these. Elsewhere they differ from no value. */
const DROPPED_IF_ZERO = words(`hostNetwork hostPID hostIPC readOnly stdin stdinOnce tty paused
  minReadySeconds initialDelaySeconds hostPort nodePort healthCheckNodePort globalDefault
  publishNotReadyAddresses insecureSkipTLSVerify preserveUnknownFields nullable deprecated priority
  exclusiveMinimum exclusiveMaximum uniqueItems`);
/** The empty text is dropped from all but these. */
const KEPT_IF_BLANK = words('storageClassName volumeAttributesClassName ingressClassName');

/** By a field's name: the values that the server gives it when it is left out. */
const DEFAULTS: Readonly<Record<string, readonly unknown[]>> = {
  allocateLoadBalancerNodePorts: [true],
  apiVersion: ['v1'],
  defaultMode: [0o644],
  dnsPolicy: ['ClusterFirst'],
  externalTrafficPolicy: ['Cluster'],
  failureThreshold: [3],
  internalTrafficPolicy: ['Cluster'],
  maxSurge: ['25%', 0],
  maxUnavailable: ['25%'],
  periodSeconds: [10],
  podManagementPolicy: ['OrderedReady'],
  progressDeadlineSeconds: [600],
  protocol: ['TCP'],
  resources: [{}],
  restartPolicy: ['Always'],
  revisionHistoryLimit: [10],
  schedulerName: ['default-scheduler'],
  scheme: ['HTTP'],
  securityContext: [{}],
  sessionAffinity: ['None'],
  successThreshold: [1],
  terminationGracePeriodSeconds: [30],
  terminationMessagePath: ['/dev/termination-log'],
  terminationMessagePolicy: ['File'],
  timeoutSeconds: [1],
  type: ['ClusterIP', 'Opaque', 'RollingUpdate'],
  volumeMode: ['Filesystem'],
};

/** In a webhook. Elsewhere an empty selector or a port is somebody's choice. */
const WEBHOOK_DEFAULTS: Readonly<Record<string, readonly unknown[]>> = {
  failurePolicy: ['Fail'],
  matchPolicy: ['Equivalent'],
  namespaceSelector: [{}],
  objectSelector: [{}],
  port: [443],
  reinvocationPolicy: ['Never'],
  scope: ['*'],
  timeoutSeconds: [10],
};

/** Whether the live value at this path is one that the server would put back if it were removed. */
export function isDefault(live: Json, path: Path): boolean {
  const [key, parent] = [String(path.at(-1)), valueAt(live, ...path.slice(0, -1))];
  const value = valueAt(parent, key);
  if (STRING_MAPS.has(path.at(-2))) return false;
  switch (key) {
    case 'imagePullPolicy': {
      const isLatest = /(^|\/)[^/:@]*$|:latest(@|$)/.test(textAt(parent, 'image') ?? '');
      return value === (isLatest ? 'Always' : 'IfNotPresent');
    }
    case 'targetPort':
      return value === valueAt(parent, 'port');
    case 'apiGroup':
      return value === 'rbac.authorization.k8s.io';
    case 'serviceAccount':
    case 'nodePort':
    case 'clusterIP':
    case 'clusterIPs':
      return true;
    default:
      return listAt(path[0] === 'webhooks' ? WEBHOOK_DEFAULTS : DEFAULTS, key).some((one) =>
        isDeepStrictEqual(one, value),
      );
  }
}

/** Compares a declared object with a live one that is aligned with it. */
export class Normalization {
  constructor(
    private readonly kind: Kind,
    private readonly declared: Json,
    private readonly live: Json,
    private readonly own: FieldSet,
  ) {}

  /** Whether the server would store what is declared at this path as the live object has it. */
  isSame(path: Path): boolean {
    const [declared, live] = [valueAt(this.declared, ...path), valueAt(this.live, ...path)];
    if (declared === undefined) return false;
    if (live === undefined) return isEmpty(declared) && this.#isDropped(path, declared);
    if (isRecord(declared) && isRecord(live))
      return Object.keys(declared).every((key) => this.isSame([...path, key]));
    if (Array.isArray(declared) && Array.isArray(live))
      return declared.length === live.length && declared.every((_, i) => this.isSame([...path, i]));
    // A custom object is stored as it is given.
    if (declared === live || !isBuiltInGroup(this.kind.apiVersion)) return declared === live;
    if (isQuantity(path)) return isSameQuantity(declared, live);
    return isReplacedIfEmpty(path, declared) && isDefault(this.live, path);
  }

  #isDropped(path: Path, declared: unknown): boolean {
    // This stack has applied it, and whoever removes a field removes it from its managers too.
    if (fieldsAt(this.own, this.declared, path) !== undefined) return true;
    const [parent, key] = [path.at(-2), path.at(-1)];
    if (
      !isBuiltInGroup(this.kind.apiVersion) ||
      STRING_MAPS.has(parent) ||
      QUANTITY_MAPS.has(parent)
    )
      return false;
    if (parent === 'selector' && typeof declared === 'string') return false;
    if (Array.isArray(declared)) return true;
    if (isRecord(declared)) return STRING_MAPS.has(key) || QUANTITY_MAPS.has(key);
    if (declared === '') return !KEPT_IF_BLANK.has(key) && !/^\d+$/.test(String(key));
    return DROPPED_IF_ZERO.has(key);
  }
}

/** A probe's numbers and a target port have no zero. Other numbers do. */
const isReplacedIfEmpty = (path: Path, declared: unknown): boolean =>
  declared === '' ||
  (declared === 0 &&
    /^(targetPort|(timeout|period)Seconds|\w+Threshold)$/.test(String(path.at(-1))));

const isQuantity = (path: Path): boolean =>
  QUANTITY_MAPS.has(path.at(-2)) ||
  (QUANTITIES.has(path.at(-1)) && !STRING_MAPS.has(path.at(-2))) ||
  (path.at(-2) === 'target' && path.at(-1) === 'value');

/** For a value that a dry run has left as it is: whether it was only dropped, or spelt another way. */
export const isRespelt = (declared: unknown, live: unknown): boolean =>
  isEmpty(declared) ? live === undefined : isSameQuantity(declared, live);

function isSameQuantity(one: unknown, other: unknown): boolean {
  try {
    return t.quantity.canonical(one) === t.quantity.canonical(other);
  } catch {
    return false;
  }
}
