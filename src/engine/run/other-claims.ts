import { describeInstallation } from '../../model/ownership.js';
import type { Connection } from '../../model/connections/connection.js';
import type { Connections } from './connections.js';
import type { OtherClaim, RecordedObject } from '../ownership/other-inventories.js';

/** Why another installation keeps an object from being deleted. */
export interface OtherOwner {
  /** It owns the object, protects it, owns a part of it, or only declares it. */
  readonly kind: 'owns' | 'protects' | 'shares' | 'declares';
  /** A clause for people. */
  readonly reason: string;
}

/** The systems that an object is on, as inventories record them. */
export function systemsOf(
  connections: Connections,
  used: readonly Connection[],
): Pick<RecordedObject, 'targets' | 'reaches'> {
  const keys = used.map((one) => connections.keyOf(one));
  return {
    targets: keys.map((key) => [key, connections.targetOf(key)] as const),
    reaches: (key, target) => connections.reaches(key, target),
  };
}

/** The weightiest of the claims on an object. `isProven` may doubt that an owner's entry is for it. */
export function strongestClaim(
  all: readonly OtherClaim[],
  isProven: (claim: OtherClaim) => boolean = () => true,
): OtherOwner | undefined {
  const claims = all.filter(({ entry }) => !entry.released || entry.protect);
  const first = (
    kind: OtherOwner['kind'],
    words: string,
    test: (claim: OtherClaim) => unknown,
  ): OtherOwner | undefined => {
    const claim = claims.find(test);
    return claim && { kind, reason: `${words} ${describeInstallation(claim.installation)}` };
  };
  return (
    first('owns', 'it belongs to', (one) => !one.isPart && one.entry.owned && isProven(one)) ??
    first('protects', 'it is protected by', ({ entry }) => entry.protect) ??
    first('shares', 'something in it belongs to', ({ entry, isPart }) => isPart && entry.owned) ??
    // An entry without an owner that is not settled may be for a creation that never happened.
    first('declares', 'it is also declared by', ({ entry }) => !entry.owned && !entry.unsettled)
  );
}
