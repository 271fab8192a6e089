// Passwords reach the server only as SCRAM verifiers (RFC 5802), which it stores as they are.
import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { t, type Context } from 'trueup';
import { literal } from './connection.js';

/** Clients normalise other characters before they hash them, each in its own way. */
export const passwordType = t.custom({
  name: 'password',
  canonical(value: unknown) {
    if (typeof value === 'string' && /^[ -~]+$/.test(value)) return value;
    throw new Error('must be printable ASCII, with no line break');
  },
});

const ITERATIONS = 4096;

/** `PASSWORD '…'`, for `CREATE ROLE` and `ALTER ROLE`. */
export function passwordClause(ctx: Context, password: string): string {
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(password, salt, ITERATIONS, 32, 'sha256');
  const key = (name: string): Buffer => createHmac('sha256', salted).update(name).digest();
  const storedKey = createHash('sha256').update(key('Client Key')).digest('base64');
  const keys = `${storedKey}:${key('Server Key').toString('base64')}`;
  ctx.mask(keys);
  return `PASSWORD ${literal(`SCRAM-SHA-256$${ITERATIONS}:${salt.toString('base64')}$${keys}`)}`;
}
