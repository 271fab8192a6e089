import { inspect } from 'node:util';
import { kindOf } from '../../core/brands.js';
import { TrueupError, type ErrorDetails } from '../../core/errors.js';
import { isObject, isPlainObject } from '../../core/objects.js';
import type { Resolved } from '../../values/resolve.js';
import { isContent, type Content } from '../../values/resource.js';
import { isReference } from '../../values/untyped.js';
import { INDEX_BUDGET, KnownSecrets, MASK } from './redaction/known-secrets.js';
import { toBytes } from './redaction/views.js';

/**
 * Finds secrets by their value, in text that a task or a remote system wrote. It backs up the
 * masking of plans, which goes by the path of a secret.
 */
export class Redactor {
  readonly #known = new KnownSecrets();
  readonly #postponed: (() => void)[] = [];

  /** Learns every string in `value`. Resources count only with `contents`, once they are loaded. */
  learn(value: unknown, contents = false): void {
    if (typeof value === 'string') this.#known.add(toBytes(value));
    else if (typeof value === 'number' || typeof value === 'bigint') this.#known.add(String(value));
    else if (value instanceof Uint8Array) this.#known.add(Buffer.from(value).toString('latin1'));
    else if (value instanceof URL) this.learn([value.href, value.password]);
    else if (isContent(value)) {
      if (contents) this.#learnContent(value);
    } else if (isObject(value) && !kindOf(value) && !isReference(value)) {
      const parts =
        value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
      for (const part of parts) this.learn(part, contents);
    }
  }

  /**
   * Learns the secrets of resolved values, but not their resources. The plain text of an
   * `interpolate` is masked only in whole lines, so that an error can still name a path from it.
   */
  learnResolved({ secrets, interpolated }: Pick<Resolved, 'secrets' | 'interpolated'>): void {
    if (interpolated) for (const text of interpolated) this.#known.add(toBytes(text), false);
    for (const value of secrets) this.learn(value);
  }

  /** Calls `learn` before the first search, which a run that has nothing to say never makes. */
  postpone(learn: () => void): void {
    this.#postponed.push(learn);
  }

  #learnContent(content: Content): void {
    const file = content.localFile?.();
    const bytes = file === undefined || content.isMeasured ? content.measure()?.bytes : undefined;
    if (bytes) this.learn(bytes);
    else if (file !== undefined) this.#known.addFile(file);
    else content.onDownload?.(INDEX_BUDGET, (start) => this.learn(start));
  }

  #secrets(): KnownSecrets {
    while (this.#postponed.length > 0) this.#postponed.shift()!();
    return this.#known;
  }

  /** Whether any string in JSON data holds a known secret. */
  occursIn(value: unknown): boolean {
    if (this.#secrets().isEmpty) return false;
    if (isObject(value))
      return Object.entries(value)
        .flat()
        .some((part) => this.occursIn(part));
    return typeof value === 'string' && this.#known.occurIn(value);
  }

  text(text: string): string {
    return this.#secrets().isEmpty ? text : this.#known.mask(text);
  }

  /** A copy of log data. What is not plain data becomes text, so that it can be searched. */
  data(value: unknown, depth = 6): unknown {
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'number' && this.#secrets().has(String(value))) return MASK;
    if (!isObject(value)) return value;
    if (value instanceof Uint8Array) return `(${value.length} bytes)`;
    if (depth > 0 && Array.isArray(value)) return value.map((item) => this.data(item, depth - 1));
    if (depth === 0 || !isPlainObject(value)) return this.text(inspect(value, WHOLE));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.text(key), this.data(item, depth - 1)]),
    );
  }

  /** The error with secrets masked, and with `details` in place of its own. */
  error(error: TrueupError, details: ErrorDetails = {}): TrueupError {
    const { code, detail, hint, task, site, errors } = error;
    return new TrueupError(code, this.text(detail), {
      task,
      site,
      hint: hint && this.text(hint),
      errors: errors.map((one) => this.error(one)),
      cause: this.#cause(error.cause),
      ...details,
    });
  }

  /** Another library's error may carry the whole request, so only its name, code, message and stack are kept. */
  #cause(cause: unknown): unknown {
    if (cause === undefined || this.#secrets().isEmpty) return cause;
    if (!(cause instanceof Error)) return this.data(cause);
    const { name, code } = cause as NodeJS.ErrnoException;
    const stack = this.text(cause.stack ?? '');
    return Object.assign(
      new Error(this.text(cause.message)),
      { name, stack },
      code && { code: this.data(code) },
    );
  }
}

const WHOLE = { breakLength: Infinity, maxStringLength: null };
