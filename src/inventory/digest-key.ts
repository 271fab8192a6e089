import { createHmac } from 'node:crypto';
import { TrueupError } from '../core/errors.js';

const SHORTEST = 16;

/** Makes digests that say nothing of a value to anyone without `TRUEUP_KEY`. */
export class DigestKey {
  /** Tells this key from others. It is stored with each digest. */
  readonly id: string;
  readonly #key: string;

  private constructor(key: string) {
    this.#key = key;
    this.id = this.digest('id').slice(0, 8);
  }

  /** Undefined if the variable is not set. CI sets a secret that a job may not have to nothing. */
  static fromEnvironment(): DigestKey | undefined {
    const key = process.env.TRUEUP_KEY?.trim();
    if (!key) return undefined;
    if (key.length >= SHORTEST) return new DigestKey(key);
    throw new TrueupError(
      'INVALID_OPTION',
      `TRUEUP_KEY has fewer than ${SHORTEST} characters, so it could be guessed.`,
      { hint: 'Make one with: openssl rand -base64 32' },
    );
  }

  /** The first of `parts` says what the digest is for. */
  digest(...parts: readonly string[]): string {
    const mac = createHmac('sha256', this.#key).update(JSON.stringify(parts));
    return mac.digest('hex').slice(0, 32);
  }
}
