import { field, t, task, type Accepting, type Context } from '../../../src/index.js';
import { fieldsUnder, type Layout } from '../apply/layout.js';
import type { Kind } from '../client/discovery.js';
import type { Json } from '../client/plain-data.js';
import { KubernetesTask } from './kubernetes-task.js';
import { normalizeFields } from './normalize.js';

const LAYOUT = {
  ...fieldsUnder([], 'spec'),
  ...fieldsUnder(['spec'], 'replicas', 'selector', 'template'),
};

/** A Deployment. With `refreshOn`, a changed ConfigMap or Secret replaces its pods. */
@task('kubernetes.Deployment')
export class Deployment extends KubernetesTask {
  /** Under an autoscaler, this counts only at creation. */
  @field(t.integer) replicas?: number;
  /** Which pods are its own. A change needs a replacement. */
  @field(t.partialJson) selector?: {
    matchLabels?: Record<string, string>;
    matchExpressions?: Json[];
  };
  /** The template of its pods. */
  @field(t.partialJson) template?: Accepting<
    { metadata?: Json; spec: Json },
    { metadata?: Json; spec?: Json }
  >;
  /** The rest of `spec`, such as `strategy`. */
  @field(t.partialJson) spec?: Json;

  constructor() {
    super();
    normalizeFields(this, 'metadata', 'selector', 'template', 'spec');
  }

  /** @internal */
  objectKind(): Kind {
    return { apiVersion: 'apps/v1', kind: 'Deployment' };
  }

  /** @internal */
  protected layout(): Layout {
    return LAYOUT;
  }

  override onRefresh(ctx: Context): Promise<void> {
    return this.restartPods(ctx);
  }
}
