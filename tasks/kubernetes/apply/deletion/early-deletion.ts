import { CRD } from '../../client/discovery.js';
import { listAt, type Json } from '../../client/plain-data.js';
import { isWebhookConfiguration } from '../order/webhooks.js';

/** The finalizers that the control plane lifts by itself. */
const BUILT_IN = /^(foregroundDeletion|orphan)$|^([^/]*\.)?kubernetes\.io\//;

/** An operator may lie within one of these, and would then be deleted early too. */
const CONTAINERS = ['Namespace', 'PersistentVolume', 'PersistentVolumeClaim', CRD];

/**
 * Whether an object has to go while the rest of the stack still runs. Nothing says who lifts a
 * finalizer, and a webhook whose pods have gone refuses requests. This goes by the live object, so it
 * also holds for a finalizer that an operator has added, and where no order was recorded.
 */
export const goesEarly = (kind: string, live: Json): boolean =>
  isWebhookConfiguration(kind) ||
  (!CONTAINERS.includes(kind) &&
    listAt(live, 'metadata', 'finalizers').some((one) => !BUILT_IN.test(String(one))));
