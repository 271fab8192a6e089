import { field, t, task } from '../../../src/index.js';
import { fieldsUnder, type Layout } from '../apply/layout.js';
import type { Kind } from '../client/discovery.js';
import { BASE64 } from './base64.js';
import { KubernetesTask } from './kubernetes-task.js';
import { normalizeFields } from './normalize.js';

const LAYOUT = fieldsUnder([], 'data', 'binaryData', 'immutable');

/** A ConfigMap. Keys that others have added are left alone. */
@task('kubernetes.ConfigMap')
export class ConfigMap extends KubernetesTask {
  static override readonly sideEffects: boolean = false;

  /** Text, by key. */
  @field(t.map(t.string, { merge: true })) data?: Record<string, string>;
  /** As base64. */
  @field(t.map(BASE64, { merge: true })) binaryData?: Record<string, string>;
  /** Once true, a change to the data needs a replacement. */
  @field(t.boolean) immutable?: boolean;

  constructor() {
    super();
    normalizeFields(this, 'metadata');
  }

  /** @internal */
  objectKind(): Kind {
    return { apiVersion: 'v1', kind: 'ConfigMap' };
  }

  /** @internal */
  protected layout(): Layout {
    return LAYOUT;
  }
}
