/**
 * A maximum one-to-one matching. `candidates[left]` lists the rights that may fit, and lefts with
 * the same candidates should share the array. Returns each left's right, or -1.
 *
 * Taking the first free fit settles nearly everything in linear time. What is left looks for a
 * chain of earlier matches that can each move over (an augmenting path).
 */
export function maximumMatching(
  candidates: readonly (readonly number[])[],
  rightCount: number,
  fits: (left: number, right: number) => boolean,
): Int32Array {
  const rightOf = new Int32Array(candidates.length).fill(-1);
  const leftOf = new Int32Array(rightCount).fill(-1);
  const firstFree = new Map<readonly number[], number>();
  let matched = 0;

  candidates.forEach((rights, left) => {
    let start = firstFree.get(rights) ?? 0;
    while (start < rights.length && leftOf[rights[start]!] !== -1) start++;
    if (rights.length > 1) firstFree.set(rights, start);
    for (let i = start; i < rights.length; i++) {
      const right = rights[i]!;
      if (leftOf[right] !== -1 || !fits(left, right)) continue;
      [rightOf[left], leftOf[right]] = [right, left];
      matched++;
      return;
    }
  });

  // What a failed search visited stays a dead end until the matching changes.
  const reachedFrom = new Map<number, number>();
  const exhausted = new Set<readonly number[]>();

  const findFreeRight = (start: number): number | undefined => {
    const queue = [start];
    for (const left of queue) {
      const rights = candidates[left]!;
      if (exhausted.has(rights)) continue;
      let allReached = true;
      for (const right of rights) {
        if (reachedFrom.has(right)) continue;
        if (!fits(left, right)) {
          allReached = false;
          continue;
        }
        reachedFrom.set(right, left);
        if (leftOf[right] === -1) return right;
        queue.push(leftOf[right]!);
      }
      if (allReached) exhausted.add(rights);
    }
    return undefined;
  };

  for (let start = 0; start < candidates.length && matched < rightCount; start++) {
    let right = rightOf[start] === -1 ? findFreeRight(start) : undefined;
    if (right === undefined) continue;
    while (right !== -1) {
      const left: number = reachedFrom.get(right)!;
      const given: number = rightOf[left]!;
      [rightOf[left], leftOf[right]] = [right, left];
      right = given;
    }
    matched++;
    reachedFrom.clear();
    exhausted.clear();
  }
  return rightOf;
}
