import { randomUUID } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { codeOf } from '../core/errors.js';
import { isObject } from '../core/objects.js';

/** Who holds a lock. */
export interface Holder {
  /** Different for each run. */
  readonly id: string;
  readonly user: string;
  readonly host: string;
  readonly pid: number;
  /**
   * Identifies the machine, its boot and the PID namespace. `pid` means something only within
   * those.
   */
  readonly space: string;
  /** When the process started, to tell it from a later process that reuses its ID. Linux only. */
  readonly started: string | undefined;
  /** ISO 8601 times. */
  readonly since: string;
  readonly expires: string;
  /** For a watch: the same in all the locks that one replica holds. */
  readonly replica?: string | undefined;
}

function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const processSpace = (): string =>
  [
    hostname(),
    orUndefined(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()),
    orUndefined(() => readlinkSync('/proc/self/ns/pid')),
  ].join(' ');

/** Fields 3 and 22 of /proc/PID/stat. Field 2 is a name in brackets that may hold anything. */
function processStatus(pid: number): { state?: string | undefined; started?: string | undefined } {
  const stat = orUndefined(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { state: fields?.[0], started: fields?.[19] };
}

export function thisHolder(): Omit<Holder, 'expires'> {
  return {
    id: randomUUID(),
    user: orUndefined(() => userInfo().username) ?? `uid ${process.getuid?.()}`,
    host: hostname(),
    pid: process.pid,
    space: processSpace(),
    started: processStatus(process.pid).started,
    since: new Date().toISOString(),
  };
}

/** Undefined if the text is not a lock record. */
export function parseHolder(text: string | undefined): Holder | undefined {
  const value = orUndefined((): unknown => JSON.parse(text ?? ''));
  const valid =
    isObject(value) && typeof value.id === 'string' && typeof value.expires === 'string';
  return valid && Number.isInteger(value.pid) ? (value as unknown as Holder) : undefined;
}

/** Whether the lock has expired, or its holder is a process here that has ended. */
export function isGone(holder: Holder): boolean {
  if (Date.parse(holder.expires) < Date.now()) return true;
  if (holder.space !== processSpace() || holder.pid <= 0) return false;
  try {
    // Signal 0 only asks whether the process exists.
    process.kill(holder.pid, 0);
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return true;
  }
  const { state, started } = processStatus(holder.pid);
  return state === 'Z' || (started !== undefined && started !== holder.started);
}

export const describeHolder = (holder: Holder | undefined): string =>
  holder
    ? `${holder.user}@${holder.host} (${holder.replica ? 'watching, ' : ''}process ${holder.pid}) since ${holder.since}`
    : 'a holder whose record cannot be read';
