// How RBAC rules and webhook rules name a declared object's kind. Ordering cannot ask the cluster.
import { listAt, textAt } from '../../client/plain-data.js';
import type { Ordering } from './ordering.js';

export interface Resource {
  readonly group: string;
  readonly plural: string;
}

const BUILT_IN_GROUPS = new Set(
  [
    ...['admissionregistration', 'apiextensions', 'apiregistration', 'certificates'],
    ...['coordination', 'discovery', 'events', 'flowcontrol.apiserver', 'networking', 'node'],
    ...['rbac.authorization', 'resource', 'scheduling', 'storage', 'storagemigration'],
  ].map((name) => `${name}.k8s.io`),
);

const groupIn = (kind: string): string => kind.split('.').slice(1).join('.');

/** Whether a definition or an aggregated API provides the kind, as `groupKind` spells it. */
export const isCustom = (kind: string): boolean =>
  groupIn(kind).includes('.') && !BUILT_IN_GROUPS.has(groupIn(kind));

/** Without a declared definition, the plural is formed as Kubernetes forms its own. */
export function resourceOf(ordering: Ordering<unknown>, kind: string): Resource {
  const defined = textAt(ordering.definitionOf(kind)?.content, 'spec', 'names', 'plural');
  const singular = kind.split('.')[0]!.toLowerCase();
  const guessed = `${singular.replace(/(?<=[^aeiou])y$/, 'ie').replace(/(s|x|ch|sh)$/, '$1e')}s`;
  return { group: groupIn(kind), plural: defined ?? (kind === 'Endpoints' ? singular : guessed) };
}

/** Whether a rule names the group itself, and not by `*`. */
export const namesGroup = (rule: unknown, { group }: Resource): boolean =>
  listAt(rule, 'apiGroups').includes(group);

/** Whether a rule applies to the resource, or to one of these parts of it, such as `/status`. */
export const appliesTo = (rule: unknown, resource: Resource, parts = ['']): boolean =>
  (namesGroup(rule, resource) || listAt(rule, 'apiGroups').includes('*')) &&
  listAt(rule, 'resources').some(
    (one) => one === '*' || one === '*/*' || parts.some((part) => one === resource.plural + part),
  );
