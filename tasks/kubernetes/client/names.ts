import { createHash } from 'node:crypto';
import { TrueupError } from '../../../src/index.js';
import { textAt, type Json } from './plain-data.js';

/** Up to this many namespaces are read one by one, to avoid listing all of a large cluster. */
export const MAX_SEPARATE_NAMESPACES = 3;

/** Tells the objects of one kind apart. */
export const objectKey = (namespace: string | undefined, name: string | undefined): string =>
  `${namespace ?? ''}/${name}`;

export const keyOf = (object: Json): string =>
  objectKey(textAt(object, 'metadata', 'namespace'), textAt(object, 'metadata', 'name'));

/** What an address says of an object. `kind` is spelt as `groupKind` does. */
export interface ObjectAddress {
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
}

export const formatAddress = (cluster: string, { kind, namespace, name }: ObjectAddress): string =>
  `kubernetes:${cluster}:${kind}/${objectKey(namespace, name)}`;

/** It reads from the end, since the cluster's ID may be a URL. */
export function parseAddress(address: string | undefined): ObjectAddress | undefined {
  const [, kind, namespace, name] =
    /^kubernetes:.*:([^:/]+)\/([^/]*)\/([^/]+)$/.exec(address ?? '') ?? [];
  return kind && name ? { kind, namespace: namespace || undefined, name } : undefined;
}

/** The object's name in a task's name. It holds no slash, so any prefix only tells tasks apart. */
export const lastSegment = (taskName: string): string =>
  taskName.slice(taskName.lastIndexOf('/') + 1);

/** Refuses a name that would make a URL point at another object, or at a whole collection. */
export function checkName(what: 'name' | 'namespace', value: unknown): string {
  if (typeof value === 'string' && !/^\.{0,2}$|[/%]/.test(value)) return value;
  const shown = typeof value === 'string' ? JSON.stringify(value) : 'That value';
  throw new TrueupError('INVALID_VALUE', `${shown} cannot be an object's ${what}.`, {
    hint: `Give text without / or %${what === 'namespace' ? ', or a Namespace task' : ''}.`,
  });
}

/** `inName` is the namespace that the task's name gives, if it gives one. */
export function checkNamespaceName(value: unknown, inName: string | undefined): string {
  const name = checkName('namespace', value);
  if (inName === undefined || inName === name) return name;
  throw new TrueupError(
    'INVALID_VALUE',
    `Its name puts it in ${inName}, and its namespace in ${name}.`,
    {
      hint: 'Make them agree, or give only one.',
    },
  );
}

/** A name and a label for a stack. Stacks that differ only in case or punctuation stay apart. */
export function nameOf(stack: string): string {
  if (/^[a-z\d][a-z\d-]{0,38}[a-z\d]$/.test(stack)) return `trueup.${stack}`;
  const slug = stack
    .toLowerCase()
    .replace(/[^a-z\d]/g, '')
    .slice(0, 30);
  return `trueup.${slug}.${createHash('sha256').update(stack).digest('hex').slice(0, 12)}`;
}
