import { TrueupError, type Context } from '../../../../../src/index.js';

function explain(action: string, cause: unknown): TrueupError | undefined {
  const { syscall = '', code } = cause as NodeJS.ErrnoException;
  const failed = (kind: 'ACCESS_DENIED' | 'TASK_FAILED', why: string, hint: string): TrueupError =>
    new TrueupError(kind, `Cannot ${action}: ${why}.`, { hint, cause });
  if (code === 'ENOSPC' || code === 'EDQUOT')
    return failed('TASK_FAILED', `the disk or its quota is full (${code})`, 'Make room on it.');
  if (code === 'EROFS')
    return failed('TASK_FAILED', 'its file system is read-only', 'Mount it for writing.');
  if (code === 'EBUSY')
    return failed('TASK_FAILED', 'it is a mount point (EBUSY)', 'Unmount it first.');
  if (code !== 'EACCES' && code !== 'EPERM') return undefined;
  if (code === 'EPERM' && process.geteuid?.() === 0)
    return failed(
      'ACCESS_DENIED',
      'even root may not (EPERM)',
      'See if lsattr shows it as immutable.',
    );
  const why = syscall.includes('chown')
    ? 'giving it to that owner or group needs root rights'
    : `this user may not (${code})`;
  return failed('ACCESS_DENIED', why, 'Run trueup as root, or as a user who may.');
}

/** Runs `work` if the run may write, and puts the system's refusals into words. */
export async function guardedWrite<T>(
  ctx: Context,
  action: string,
  work: () => Promise<T>,
): Promise<T> {
  ctx.assertWritable(action);
  try {
    return await work();
  } catch (cause) {
    throw explain(action, cause) ?? cause;
  }
}
