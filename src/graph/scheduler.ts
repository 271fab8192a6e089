import { addTo } from '../core/objects.js';

/** A visit's share of the concurrency limit. */
export interface Permit {
  /** Gives the permit to other visits until `waiting` settles, and then waits to get one back. */
  idle<T>(waiting: Promise<T>): Promise<T>;
}

export interface Schedule<N> {
  readonly nodes: readonly N[];
  /** Must form no cycle, and name only members of `nodes`. */
  readonly waitsFor: (node: N) => readonly N[];
  /** More to wait for. Many nodes can wait for one array at the cost of one, if it is the same object. */
  readonly groupsOf?: ((node: N) => readonly (readonly N[])[]) | undefined;
  readonly concurrency: number;
  /** Called when a node has only a permit left to wait for. */
  readonly onReady?: ((node: N) => void) | undefined;
  /** Resolves to whether the nodes that wait for this one may start. */
  readonly visit: (node: N, permit: Permit) => Promise<boolean>;
  /** Once true, nothing more starts. */
  readonly stopped: () => boolean;
}

interface Group<N> {
  left: number;
  readonly waiters: N[];
}

/** The scheduler yields this often, since visits that do no I/O would starve timers and signals. */
const LONGEST_BURST_MS = 20;

/** Starts each node the moment all that it waits for is done. Resolves when nothing is running. */
export function schedule<N>({
  nodes,
  waitsFor,
  groupsOf,
  concurrency,
  onReady,
  visit,
  stopped,
}: Schedule<N>): Promise<void> {
  const blockers = new Map<N, number>();
  const waiters = new Map<N, N[]>();
  const ready: N[] = [];
  const enqueue = (node: N): void => {
    ready.push(node);
    onReady?.(node);
  };
  const groups = new Map<readonly N[], Group<N>>();
  const groupsWith = new Map<N, Group<N>[]>();
  for (const node of nodes) {
    const others = waitsFor(node);
    let count = others.length;
    for (const other of others) addTo(waiters, other, node);
    for (const members of groupsOf?.(node) ?? []) {
      if (members.length === 0) continue;
      let group = groups.get(members);
      if (!group) {
        groups.set(members, (group = { left: members.length, waiters: [] }));
        for (const member of members) addTo(groupsWith, member, group);
      }
      group.waiters.push(node);
      count++;
    }
    if (count === 0) enqueue(node);
    else blockers.set(node, count);
  }
  const unblock = (waiter: N): void => {
    const left = blockers.get(waiter)! - 1;
    blockers.set(waiter, left);
    if (left === 0) enqueue(waiter);
  };

  return new Promise((resolve, reject) => {
    const resuming: (() => void)[] = [];
    let [started, running, busy] = [0, 0, 0];
    let burstEnds = performance.now() + LONGEST_BURST_MS;
    let yielding = false;
    let rejection: { error: Error } | undefined;

    const dispatch = (): void => {
      while (busy < concurrency && resuming.length > 0) {
        busy++;
        resuming.shift()!();
      }
      while (
        !yielding &&
        busy < concurrency &&
        started < ready.length &&
        !rejection &&
        !stopped()
      ) {
        if (performance.now() > burstEnds) return yieldToEventLoop();
        start(ready[started++]!);
      }
      if (running > 0 || yielding) return;
      if (rejection) reject(rejection.error);
      else resolve();
    };

    const yieldToEventLoop = (): void => {
      yielding = true;
      setImmediate(() => {
        yielding = false;
        burstEnds = performance.now() + LONGEST_BURST_MS;
        dispatch();
      });
    };

    const start = (node: N): void => {
      running++;
      busy++;
      const finish = (succeeded: boolean): void => {
        running--;
        busy--;
        if (succeeded) {
          waiters.get(node)?.forEach(unblock);
          for (const group of groupsWith.get(node) ?? [])
            if (--group.left === 0) group.waiters.forEach(unblock);
        }
        dispatch();
      };
      visit(node, permit).then(finish, (error: Error) => {
        rejection ??= { error };
        finish(false);
      });
    };

    const permit: Permit = {
      async idle(waiting) {
        busy--;
        queueMicrotask(dispatch);
        try {
          return await waiting;
        } finally {
          await new Promise<void>((resume) => {
            resuming.push(resume);
            dispatch();
          });
        }
      },
    };

    dispatch();
  });
}
