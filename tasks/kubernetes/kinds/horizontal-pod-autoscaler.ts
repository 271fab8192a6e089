import { field, t, task } from '../../../src/index.js';
import { fieldsUnder, type Layout } from '../apply/layout.js';
import { AUTOSCALER } from '../apply/diff/replicas.js';
import type { Kind } from '../client/discovery.js';
import { textAt, type Json } from '../client/plain-data.js';
import { KubernetesTask } from './kubernetes-task.js';
import { normalizeFields } from './normalize.js';

function toReference(target: unknown): Json {
  const id = target instanceof KubernetesTask ? target.compareWithId() : target;
  const parts = (id as string).split('/');
  return { apiVersion: parts.slice(0, -2).join('/'), kind: parts.at(-2), name: parts.at(-1) };
}

const toId = (reference: unknown): string =>
  ['apiVersion', 'kind', 'name'].map((key) => textAt(reference, key)).join('/');

const LAYOUT: Layout = {
  ...fieldsUnder([], 'spec'),
  ...fieldsUnder(['spec'], 'minReplicas', 'maxReplicas', 'metrics'),
  target: { path: ['spec', 'scaleTargetRef'], write: toReference, read: toId },
};

/** An autoscaler. While it exists, the replicas of its target are left to it. */
@task('kubernetes.HorizontalPodAutoscaler')
export class HorizontalPodAutoscaler extends KubernetesTask {
  /** Any object that can be scaled. Its own group, version and kind are used. */
  @field(t.ref(() => KubernetesTask)) target?: KubernetesTask;
  /** The cluster's default is 1. */
  @field(t.integer) minReplicas?: number;
  /** The cluster requires it. */
  @field(t.integer) maxReplicas?: number;
  /** As in `autoscaling/v2`. */
  @field(t.partialJson) metrics?: Json[];
  /** The rest of `spec`, such as `behavior`. */
  @field(t.partialJson) spec?: Json;

  constructor() {
    super();
    normalizeFields(this, 'metadata', 'metrics', 'spec');
  }

  /** @internal */
  objectKind(): Kind {
    return AUTOSCALER;
  }

  /** @internal */
  protected layout(): Layout {
    return LAYOUT;
  }
}
