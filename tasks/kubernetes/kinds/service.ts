import { isDeepStrictEqual } from 'node:util';
import { field, t, task, TrueupError, type Accepting } from '../../../src/index.js';
import { fieldsUnder, type Layout } from '../apply/layout.js';
import type { Kind } from '../client/discovery.js';
import { valueAt, type Json } from '../client/plain-data.js';
import { Deployment } from './deployment.js';
import { KubernetesTask } from './kubernetes-task.js';
import { normalizeFields } from './normalize.js';

/** One of a Service's `ports`, as in the Kubernetes API. */
export interface ServicePort {
  port: number;
  name?: string;
  protocol?: 'TCP' | 'UDP' | 'SCTP';
  appProtocol?: string;
  targetPort?: number | string;
  nodePort?: number;
}

function selectorOf(deployment: Deployment): unknown {
  const labels = valueAt(
    deployment.selector ?? valueAt(deployment.spec, 'selector'),
    'matchLabels',
  );
  if (labels !== undefined) return labels;
  throw new TrueupError(
    'INVALID_VALUE',
    `selects names ${deployment.name}, which declares no matchLabels.`,
    {
      hint: "Give that Deployment a selector, or set this Service's spec.selector.",
    },
  );
}

/** A Service. It is ready once it exists: the address of a load balancer is not awaited. */
@task('kubernetes.Service')
export class Service extends KubernetesTask {
  /** The Deployment whose pods it serves. */
  @field(t.ref(() => Deployment)) selects?: Deployment;
  /** The cluster's default is `ClusterIP`. */
  @field(t.enum(['ClusterIP', 'NodePort', 'LoadBalancer', 'ExternalName']))
  type?: 'ClusterIP' | 'NodePort' | 'LoadBalancer' | 'ExternalName';
  /** Ports that others have added are left alone. */
  @field(t.partialJson) ports?: Accepting<
    ServicePort[],
    (Omit<ServicePort, 'protocol'> & { protocol?: string })[]
  >;
  /** The rest of `spec`. As an output it is all of it, `clusterIP` included. */
  @field(t.partialJson) spec?: Json;

  constructor() {
    super();
    normalizeFields(this, 'metadata', 'ports', 'spec');
  }

  /** @internal */
  objectKind(): Kind {
    return { apiVersion: 'v1', kind: 'Service' };
  }

  /** @internal */
  protected layout(): Layout {
    const { selects } = this;
    const layout = { ...fieldsUnder([], 'spec'), ...fieldsUnder(['spec'], 'type', 'ports') };
    if (!selects) return layout;
    const read = (selector: unknown): unknown =>
      isDeepStrictEqual(selector, selectorOf(selects))
        ? selects.compareWithId()
        : JSON.stringify(selector);
    // An ignored field is sent as it was read.
    const write = (value: unknown): unknown =>
      typeof value === 'string' && value.startsWith('{') ? JSON.parse(value) : selectorOf(selects);
    return { ...layout, selects: { path: ['spec', 'selector'], read, write } };
  }
}
