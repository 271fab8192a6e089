import { field, t, task } from '../../../src/index.js';
import { fieldsUnder, type Layout } from '../apply/layout.js';
import type { Kind } from '../client/discovery.js';
import { isRecord, mapRecord } from '../client/plain-data.js';
import { BASE64 } from './base64.js';
import { KubernetesTask } from './kubernetes-task.js';
import { normalizeFields } from './normalize.js';

const recode =
  (from: BufferEncoding, to: BufferEncoding) =>
  (values: unknown): unknown =>
    isRecord(values)
      ? mapRecord(values, (value) =>
          typeof value === 'string' ? Buffer.from(value, from).toString(to) : value,
        )
      : values;

const LAYOUT: Layout = {
  ...fieldsUnder([], 'type', 'data', 'immutable'),
  // The server keeps no record of who set stringData, so it would never remove a key of it.
  stringData: { path: ['data'], write: recode('utf8', 'base64'), read: recode('base64', 'utf8') },
};

/** A Secret. Its keys are shown, and its values never are. */
@task('kubernetes.Secret')
export class Secret extends KubernetesTask {
  static override readonly sideEffects: boolean = false;

  /** Such as `kubernetes.io/tls`. The cluster's default is `Opaque`. */
  @field(t.string, { immutable: true }) type?: string;
  /** As base64. */
  @field(t.map(BASE64, { merge: true }), { secret: true }) data?: Record<string, string>;
  /** As text. It is stored and compared as `data`. */
  @field(t.map(t.string, { merge: true }), { secret: true }) stringData?: Record<string, string>;
  /** Once true, a change to the data needs a replacement. */
  @field(t.boolean) immutable?: boolean;

  constructor() {
    super();
    normalizeFields(this, 'metadata');
  }

  /** @internal */
  objectKind(): Kind {
    return { apiVersion: 'v1', kind: 'Secret' };
  }

  /** @internal */
  protected layout(): Layout {
    return LAYOUT;
  }
}
