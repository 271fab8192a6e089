// Which declared objects an admission webhook is called for.
import { listAt, valueAt } from '../../client/plain-data.js';
import { podTemplateOf, type DeclaredObject, type Ordering } from './ordering.js';
import { appliesTo, namesGroup, resourceOf, type Resource } from './resources.js';
import { asksForLabel, matches, meets, requirementsOf } from './selectors.js';
import { hasPods } from './workloads.js';

export const MUTATING = 'MutatingWebhookConfiguration.admissionregistration.k8s.io';
const VALIDATING = 'ValidatingWebhookConfiguration.admissionregistration.k8s.io';
const NAME_LABEL = 'kubernetes.io/metadata.name';
const PODS = { group: '', plural: 'pods' };

export const isWebhookConfiguration = (kind: string): boolean =>
  kind === MUTATING || kind === VALIDATING;

/** Whether a webhook is, or may be, called for an object or for its pods. */
export function covers(
  ordering: Ordering<unknown>,
  webhook: unknown,
  object: DeclaredObject<unknown>,
): boolean {
  const isCalledFor = (resource: Resource, subject: unknown): boolean =>
    listAt(webhook, 'rules').some((rule) => appliesTo(rule, resource)) &&
    matches(valueAt(webhook, 'objectSelector'), valueAt(subject, 'metadata', 'labels'));
  return (
    !isWebhookConfiguration(object.kind) &&
    (isCalledFor(resourceOf(ordering, object.kind), object.content) ||
      (hasPods(object) && isCalledFor(PODS, podTemplateOf(object)))) &&
    maySelect(ordering, valueAt(webhook, 'namespaceSelector'), object.namespace)
  );
}

/** Of a namespace that the stack does not declare, only the name is known. */
function maySelect(ordering: Ordering<unknown>, selector: unknown, name?: string): boolean {
  if (name === undefined) return true;
  const declared = ordering.find({ kind: 'Namespace', name });
  return requirementsOf(selector).every((one) =>
    one.key === NAME_LABEL
      ? meets(one, { [NAME_LABEL]: name })
      : !declared || meets(one, valueAt(declared.content, 'metadata', 'labels')),
  );
}

/** Whether a webhook was written for this resource's group, and does not just cover all groups. */
export const isWrittenFor = (webhook: unknown, resource: Resource): boolean =>
  listAt(webhook, 'rules').some((rule) => namesGroup(rule, resource));

/** Whether a covered object opts in by a label, or lies outside the webhook's own namespace. */
export function isClientOf(webhook: unknown, { namespace }: DeclaredObject<unknown>): boolean {
  const home = valueAt(webhook, 'clientConfig', 'service', 'namespace');
  return (
    requirementsOf(valueAt(webhook, 'objectSelector')).some(asksForLabel) ||
    home === undefined ||
    (namespace !== undefined && namespace !== home)
  );
}
