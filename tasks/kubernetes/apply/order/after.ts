import { TrueupError } from '../../../../src/index.js';
import type { DeclaredObject } from './ordering.js';
import { listOf } from '../policy/annotations.js';
import { AFTER } from '../policy/policy.js';

const REFERENCE = /^([^/\s]+)\/(?:([^/\s]+)\/)?([^/]+)$/;

/** Finds the declared objects that `trueup/after` names, as `Kind/name` or `Kind/namespace/name`. */
export class AfterIndex<T> {
  /** By kind without its group, in lower case, and name. */
  readonly #objects = new Map<string, DeclaredObject<T>[]>();

  constructor(objects: readonly DeclaredObject<T>[]) {
    for (const object of objects) {
      const key = keyOf(object.kind, object.name);
      if (!this.#objects.get(key)?.push(object)) this.#objects.set(key, [object]);
    }
  }

  /** What is not declared is an error, unless `mayBeElsewhere`. */
  targetsOf(object: DeclaredObject<T>, mayBeElsewhere = false): T[] {
    return listOf(object.content, AFTER).flatMap((text) => {
      const found = this.#find(text, object.namespace);
      if (found.length === 1 || mayBeElsewhere) return found.map(({ task }) => task);
      const names = found.map(({ kind, namespace, name }) =>
        [kind, namespace ?? [], name].flat().join('/'),
      );
      throw new TrueupError(
        found.length === 0 ? 'NOT_IN_STACK' : 'INVALID_OPTION',
        `${AFTER} names ${text}, which ${found.length === 0 ? 'is not in the stack' : `may be ${names.join(' or ')}`}.`,
        {
          hint: 'Name a declared object as Kind/name or Kind/namespace/name, with commas between several.',
        },
      );
    });
  }

  /** Without a namespace, one in `ownNamespace` is preferred. */
  #find(text: string, ownNamespace: string | undefined): DeclaredObject<T>[] {
    const [, kind = '', namespace, name = ''] = REFERENCE.exec(text) ?? [];
    const named = (this.#objects.get(keyOf(kind, name)) ?? []).filter(
      (one) => !kind.includes('.') || one.kind.toLowerCase() === kind.toLowerCase(),
    );
    const near = named.filter((one) => one.namespace === (namespace ?? ownNamespace));
    if (near.length > 0) return near;
    return namespace === undefined ? named : named.filter((one) => one.namespace === undefined);
  }
}

const keyOf = (kind: string, name: string): string =>
  `${kind.split('.')[0]?.toLowerCase()}/${name}`;
