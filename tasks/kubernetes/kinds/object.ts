import {
  field,
  t,
  task,
  TrueupError,
  type Context,
  type Task,
  type TaskLookup,
} from '../../../src/index.js';
import { fieldsUnder, type Layout } from '../apply/layout.js';
import { groupKind, groupOf, type Kind } from '../client/discovery.js';
import { isRecord, omit, type Json } from '../client/plain-data.js';
import { KubernetesTask } from './kubernetes-task.js';
import { normalizeFields } from './normalize.js';

/** Every version of a group names the same objects. */
const API_VERSION = t.custom({
  name: 'apiVersion',
  canonical(value: unknown) {
    if (typeof value === 'string' && /^([a-z\d][a-z\d.-]*\/)?[a-z\d][a-z\d-]*$/.test(value))
      return groupOf(value);
    throw new Error('must be a version or group/version, such as v1 or apps/v1');
  },
});

const readBody = (object: unknown): Json => {
  const body = omit(object as Json, 'apiVersion', 'kind', 'metadata', 'status');
  return isRecord(body.spec) ? omit(body, 'spec') : body;
};

const LAYOUT: Layout = { body: { path: [], read: readBody }, ...fieldsUnder([], 'spec') };

/** An object of any kind. Its name is the task's, from the last slash on. */
@task('kubernetes.Object')
export class KubernetesObject extends KubernetesTask {
  static override readonly qualifiedName: string = 'Kind/namespace/name';

  /** Such as `apps/v1`. Another version of the same group names the same object. */
  @field(API_VERSION, { required: true, identity: true }) apiVersion!: string;
  /** Any but the core `Secret`, which has a task that masks its values. */
  @field(t.string, { required: true, identity: true }) kind!: string;
  /** Only what is declared in it is compared. */
  @field(t.partialJson) spec?: Json;
  /** The other top-level fields, such as `rules` or `subjects`. */
  @field(t.partialJson) body?: Json;

  constructor() {
    super();
    normalizeFields(this, 'metadata', 'spec', 'body');
  }

  /** @internal */
  objectKind(): Kind {
    return { apiVersion: this.apiVersion, kind: this.kind };
  }

  /** @internal */
  protected layout(): Layout {
    return LAYOUT;
  }

  /** @internal */
  protected override namespaceInName(): undefined {
    return undefined;
  }

  override compareWithId(): unknown {
    const id = super.compareWithId() as string;
    return id.replace(/^v1\/Namespace\//, '');
  }

  override findDependencies(stack: TaskLookup): Task[] {
    // No field of this class is marked secret, so a plan would show a new Secret's values.
    if (this.kind === 'Secret' && groupKind(this.objectKind()) === 'Secret') {
      throw new TrueupError('INVALID_VALUE', 'A KubernetesObject cannot be a Secret.', {
        hint: 'Use the Secret task or manifest(), which mask its values.',
      });
    }
    return super.findDependencies(stack);
  }

  /** Replaces the pods of a Deployment, StatefulSet or DaemonSet. */
  override onRefresh(ctx: Context): Promise<void> {
    return this.restartPods(ctx);
  }
}
