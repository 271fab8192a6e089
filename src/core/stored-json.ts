import type { Type } from '@badrap/valita';
import { lazyPackage } from './lazy.js';

export type Valita = typeof import('@badrap/valita');

// Every plan reads the inventory, so the library was chosen by its cost: docs/inventory.md has the
// figures. It also checks keys such as `__proto__`, which some others skip. Its 0.5 needs Node 22.
const valita = lazyPackage<Valita>('@badrap/valita');

/**
 * Makes a check for parsed JSON. The check returns the path of the first fault, such as
 * `put.0.owned`, or `''` for the value itself, or undefined if there is none. The library is loaded
 * and `define` is called on the first use. With `open`, a member that it does not know is no fault.
 */
export function faultFinder(
  define: (v: Valita) => Type,
): (value: unknown, open?: boolean) => string | undefined {
  let type: Type | undefined;
  return (value, open = false) => {
    const result = (type ??= define(valita())).try(value, {
      mode: open ? 'passthrough' : 'strict',
    });
    if (result.ok) return undefined;
    const issue = result.issues[0]!;
    const unknownKey = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    return [...issue.path, ...unknownKey].join('.');
  };
}

export const wholeNumber = (v: Valita): Type<number> =>
  v.number().assert((value) => Number.isSafeInteger(value) && value >= 0);

/** The offset at which `JSON.parse` failed, if it tells. Its error has that only in the message. */
export function syntaxErrorOffset(error: unknown): number | undefined {
  const offset = / at position (\d+)/.exec((error as Error).message)?.[1];
  return offset === undefined ? undefined : Number(offset);
}
