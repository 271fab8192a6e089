import { task } from '../../../src/index.js';
import type { Layout } from '../apply/layout.js';
import type { Kind } from '../client/discovery.js';
import { KubernetesTask } from './kubernetes-task.js';
import { normalizeFields } from './normalize.js';

/** A namespace. It is never deleted while it holds objects that the run does not delete. */
@task('kubernetes.Namespace')
export class Namespace extends KubernetesTask {
  constructor() {
    super();
    normalizeFields(this, 'metadata');
  }

  /** @internal */
  objectKind(): Kind {
    return { apiVersion: 'v1', kind: 'Namespace' };
  }

  /** @internal */
  protected layout(): Layout {
    return {};
  }

  /** The task and its name mean the same in a `namespace` field. */
  override compareWithId(): string {
    return this.name;
  }
}
