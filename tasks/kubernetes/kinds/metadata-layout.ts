import type { Layout } from '../apply/layout.js';
import { LAST_APPLIED } from '../apply/managed-fields.js';
import { omit, type Json } from '../client/plain-data.js';

/** Where the fields that every task has lie in its object. */
export const METADATA: Layout = {
  metadata: {
    path: ['metadata'],
    read: (metadata) => omit(metadata as Json, 'managedFields', 'labels', 'annotations'),
  },
  labels: { path: ['metadata', 'labels'] },
  // kubectl's copy of the manifest may hold secrets.
  annotations: {
    path: ['metadata', 'annotations'],
    read: (all) => omit(all as Json, LAST_APPLIED),
  },
};
