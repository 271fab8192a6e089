import { inspect } from 'node:util';
import { kindOf } from '../../core/brands.js';
import { TrueupError, type ErrorDetails } from '../../core/errors.js';
import { addTo, isObject, isPlainObject } from '../../core/objects.js';
import { isContent } from '../../values/resource.js';
import { isReference } from '../../values/untyped.js';

const MASK = '(secret)';

/** Shorter secrets are masked only as whole words, and only in messages: they occur by chance. */
const DISTINCTIVE = 8;

/** Secrets are indexed by this many of their first characters. */
const PREFIX = 4;

/**
 * Finds secrets by their value, in text that a task or a remote system wrote. It backs up the
 * masking of plans, which goes by the path of a secret.
 */
export class Redactor {
  readonly #known = new Set<string>();
  /** Ordinary lines of a secret text: masked in messages, but not in plans of other files that have them. */
  readonly #lines = new Set<string>();
  readonly #byPrefix = new Map<string, string[]>();

  /** Learns every string in `value`. Resources count only with `contents`, once they are loaded. */
  learn(value: unknown, contents = false): void {
    if (typeof value === 'string') this.#learnText(value);
    else if (typeof value === 'number' || typeof value === 'bigint') this.#add(String(value));
    else if (value instanceof Uint8Array) this.#learnBytes(Buffer.from(value));
    else if (isContent(value)) {
      const bytes = contents ? value.measure()?.bytes : undefined;
      if (bytes) this.#learnBytes(bytes);
    } else if (isObject(value) && !kindOf(value) && !isReference(value)) {
      const parts =
        value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
      for (const part of parts) this.learn(part, contents);
    }
  }

  #learnText(text: string): void {
    if (!this.#known.has(text) || this.#lines.has(text)) this.#learnBytes(Buffer.from(text));
  }

  #learnBytes(bytes: Buffer): void {
    const text = bytes.toString();
    const spellings = [
      text,
      text.trim(),
      JSON.stringify(text).slice(1, -1),
      encodeURIComponent(text),
    ];
    for (const spelling of [...spellings, inspect(text, WHOLE).slice(1, -1)]) this.#add(spelling);
    // Output may quote one line of a private key, so each line is learned too.
    for (const line of text.includes('\n') ? text.split('\n').map((one) => one.trim()) : []) {
      if (/^\S{20,}$/.test(line)) this.#add(line);
      else if (line.length >= DISTINCTIVE && !this.#known.has(line)) {
        this.#add(line);
        this.#lines.add(line);
      }
    }
    if (bytes.length < PREFIX) return this.#add(bytes.toString('base64'));
    for (const encoding of ['base64', 'base64url', 'hex'] as const)
      this.#add(bytes.toString(encoding));
    // Inside longer base64, as in a Basic header, it may start at any of three offsets.
    for (let skip = 0; skip < 3; skip++) {
      const whole = bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3));
      if (whole.length >= 6) this.#add(whole.toString('base64'));
    }
  }

  #add(secret: string): void {
    this.#lines.delete(secret);
    if (secret.trim() === '' || this.#known.has(secret)) return;
    this.#known.add(secret);
    addTo(this.#byPrefix, secret.slice(0, PREFIX), secret);
  }

  /** The length of the longest secret that starts at `at`, or 0. */
  #lengthAt(text: string, at: number, shortToo: boolean): number {
    let longest = 0;
    for (let size = shortToo ? 1 : PREFIX; size <= PREFIX; size++) {
      for (const secret of this.#byPrefix.get(text.slice(at, at + size)) ?? []) {
        if (secret.length <= longest || !text.startsWith(secret, at)) continue;
        if (!shortToo && this.#lines.has(secret)) continue;
        const alone = !/\w/.test(text[at - 1] ?? '') && !/\w/.test(text[at + secret.length] ?? '');
        if (secret.length >= DISTINCTIVE || (shortToo && alone)) longest = secret.length;
      }
    }
    return longest;
  }

  /** Whether any string in JSON data holds a known secret. */
  occursIn(value: unknown): boolean {
    if (this.#known.size === 0) return false;
    if (isObject(value))
      return Object.entries(value)
        .flat()
        .some((part) => this.occursIn(part));
    if (typeof value !== 'string') return false;
    for (let at = 0; at + DISTINCTIVE <= value.length; at++) {
      if (this.#lengthAt(value, at, false) > 0) return true;
    }
    return false;
  }

  text(text: string): string {
    if (this.#known.size === 0) return text;
    let [result, coveredTo] = ['', 0];
    for (let at = 0; at < text.length; at++) {
      const length = this.#lengthAt(text, at, true);
      if (at >= coveredTo) result += length > 0 ? MASK : text[at];
      coveredTo = Math.max(coveredTo, at + length);
    }
    return result;
  }

  /** A copy of log data. What is not plain data becomes text, so that it can be searched. */
  data(value: unknown, depth = 6): unknown {
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'number' && this.#known.has(String(value))) return MASK;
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
    if (this.#known.size === 0 || cause === undefined) return cause;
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
