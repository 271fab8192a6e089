// Ends the programs that packs run, with all that they have started, so that none outlives its run.
import { spawn, type ChildProcess } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** How many milliseconds processes have to end after each of SIGTERM and SIGKILL. */
const GRACE_PERIOD = 2000;
const POLL_INTERVAL = 25;

/** Keeps the last line of its input. Once that ends, as it does with this process, kills those named. */
const WATCHDOG = 'while read -r line; do last=$line; done; [ -z "$last" ] || kill -s KILL -- $last';

interface Status {
  readonly pid: number;
  readonly parent: number;
  readonly session: number;
  /** With `pid`, it tells a process from a later one that has the same ID. */
  readonly started: string | undefined;
}

/** The processes that have not ended. Linux only. */
function listProcesses(): Status[] {
  return readdirSync('/proc').flatMap((name) => {
    try {
      const stat = /^\d+$/.test(name) ? readFileSync(`/proc/${name}/stat`, 'utf8') : undefined;
      // The fields follow a name in brackets that may hold anything.
      const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
      if (!fields || fields[0] === 'Z') return [];
      const [pid, parent, session] = [Number(name), Number(fields[1]), Number(fields[3])];
      return { pid, parent, session, started: fields[19] };
    } catch {
      return [];
    }
  });
}

/** Whether the signal was sent. A negative ID stands for a process group. */
function send(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

/**
 * A program and its descendants, also those that have left its group or lost their parent.
 *
 * The number of a process, group or session is given out again once nothing has it, so none is
 * remembered beyond that.
 */
class ProcessTree {
  readonly #seen = new Map<number, Status['started']>();
  readonly #sessions = new Set<number>();
  #id: number | undefined;

  constructor(
    private readonly child: ChildProcess,
    pid: number,
    detached: boolean,
  ) {
    this.#id = detached ? -pid : pid;
    if (detached) this.#sessions.add(pid);
  }

  /** Until it is reaped, its ID cannot be another's. */
  get #isRunning(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** What reaches the most of it with one signal: its group, if it leads one. Undefined once that is gone. */
  get id(): number | undefined {
    const id = this.#id;
    if (id === undefined || this.#isRunning) return id;
    // The leader has ended, so a process with its ID is a stranger, and the group is the stranger's.
    if (id > 0 || !send(id, 0) || send(-id, 0)) this.#id = undefined;
    return this.#id;
  }

  /** The IDs to send a signal to. It is empty once all have ended. */
  members(): number[] {
    const all = process.platform === 'linux' && existsSync('/proc/self') && listProcesses();
    if (!all) return [this.id ?? []].flat();
    const isKnown = ({ pid, started }: Status): boolean =>
      (this.#isRunning && pid === this.child.pid) || this.#seen.get(pid) === started;
    for (const session of this.#sessions) {
      const leader = all.find(({ pid }) => pid === session);
      const isOurs = leader ? isKnown(leader) : all.some((one) => one.session === session);
      if (!isOurs) this.#sessions.delete(session);
    }
    const found = new Set<number>();
    for (let known = -1; known < found.size;) {
      known = found.size;
      for (const one of all) {
        const { pid, parent, session, started } = one;
        if (!isKnown(one) && !found.has(parent) && !this.#sessions.has(session)) continue;
        found.add(pid);
        this.#seen.set(pid, started);
        if (session === pid) this.#sessions.add(session);
      }
    }
    return [...found];
  }

  /** Also reaches what is started meanwhile. A process that was killed cannot start another. */
  kill(): void {
    for (const killed = new Set<number>(); ;) {
      const sent = this.members().filter((id) => !killed.has(id) && send(id, 'SIGKILL'));
      if (sent.length === 0) return;
      for (const id of sent) killed.add(id);
    }
  }

  /** Asks it to end, and then kills it. Resolves to the IDs that are left even so. */
  async stop(): Promise<number[]> {
    for (const id of this.members()) send(id, 'SIGTERM');
    if ((await this.#awaitEnd()).length === 0) return [];
    this.kill();
    return this.#awaitEnd();
  }

  async #awaitEnd(): Promise<number[]> {
    for (const end = performance.now() + GRACE_PERIOD; ; await sleep(POLL_INTERVAL)) {
      const left = this.members();
      if (left.length === 0 || performance.now() >= end) return left;
    }
  }
}

const running = new Set<ProcessTree>();
const stopping = new Set<Promise<number[]>>();
let watchdog: Socket | undefined;

const killAll = (): void => running.forEach((tree) => tree.kill());

/** For an end of this process that runs no listener: SIGKILL, or a signal that nothing handles. */
function startWatchdog(): Socket | undefined {
  const child = spawn('/bin/sh', ['-c', WATCHDOG], {
    cwd: '/',
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Where it cannot run, the exit listener still covers every orderly end.
  child.on('error', () => {}).unref();
  // There is no pipe if this process has run out of file descriptors.
  return (child.stdin as Socket | null)?.on('error', () => {}).unref();
}

function setRunning(tree: ProcessTree, isRunning: boolean): void {
  if (isRunning) running.add(tree);
  else running.delete(tree);
  process.off('exit', killAll);
  if (running.size > 0) process.on('exit', killAll);
  tellWatchdog();
}

function tellWatchdog(): void {
  (watchdog ??= startWatchdog())?.write(
    `${[...running].flatMap(({ id }) => id ?? []).join(' ')}\n`,
  );
}

/**
 * Ends `child` and its descendants if `signal` aborts, or this process ends, before `child` closes.
 * `detached` is as it was spawned. What a program leaves running after that, such as a daemon, stays.
 * `onStopped` is called once an abort has ended them all.
 */
export function supervise(
  child: ChildProcess,
  { detached, signal }: { readonly detached: boolean; readonly signal: AbortSignal },
  onStopped?: () => void,
): void {
  if (child.pid === undefined) return;
  const tree = new ProcessTree(child, child.pid, detached);
  const release = (): void => {
    signal.removeEventListener('abort', stop);
    setRunning(tree, false);
  };
  const stop = (): void => {
    child.off('close', release);
    const stopped = tree.stop().finally(() => {
      stopping.delete(stopped);
      release();
      onStopped?.();
    });
    stopping.add(stopped);
  };
  setRunning(tree, true);
  child.once('close', release);
  // A daemon may hold its pipes open for long after its ID is free.
  child.once('exit', () => running.has(tree) && tellWatchdog());
  signal.addEventListener('abort', stop, { once: true });
}

/** For a connection's `close`, which comes before the lock is released: waits for aborted programs. */
export async function awaitStoppedPrograms(): Promise<void> {
  const left = (await Promise.all(stopping)).flat();
  if (running.size === 0) {
    watchdog?.end();
    watchdog = undefined;
  }
  if (left.length > 0) throw new Error(`process ${left.join(', ')} could not be ended`);
}
