import { createHash } from 'node:crypto';
import { closeSync, constants, createReadStream, fstatSync, openSync, readSync } from 'node:fs';
import { messageOf, TrueupError } from '../core/errors.js';
import { download } from './download.js';
import { Content, INLINE_LIMIT, Measure, type ContentSource } from './resource.js';

const CHUNK = 1024 * 1024;

/** Below this size, keeping the bytes costs less than taking their digest. */
const WORTH_RELEASING = 4096;

/** Measures content as it passes, and holds on to it only while it is small. */
class Meter {
  readonly #hash = createHash('sha256');
  #chunks: Buffer[] | undefined = [];
  #size = 0;

  add(chunk: Uint8Array): void {
    this.#hash.update(chunk);
    this.#size += chunk.length;
    if (this.#size > INLINE_LIMIT) this.#chunks = undefined;
    this.#chunks?.push(Buffer.from(chunk));
  }

  finish(): Measure {
    const bytes = this.#chunks && Buffer.concat(this.#chunks);
    return new Measure(this.#size, bytes, this.#hash.digest('hex'));
  }
}

/** Content that lives elsewhere and may be too large for memory. */
abstract class StreamedContent extends Content {
  protected measured: Measure | undefined;
  #loading: Promise<void> | undefined;

  protected abstract readonly label: string;
  protected abstract open(signal?: AbortSignal): AsyncIterable<Uint8Array>;

  override load(signal: AbortSignal): Promise<void> | undefined {
    if (this.measured) return undefined;
    return (this.#loading ??= this.#drain(signal).finally(() => (this.#loading = undefined)));
  }

  async #drain(signal: AbortSignal): Promise<void> {
    const meter = new Meter();
    for await (const chunk of this.#read(signal)) meter.add(chunk);
    this.measured = meter.finish();
  }

  override get isMeasured(): boolean {
    return this.measured !== undefined;
  }

  override release(): void {
    const { measured } = this;
    if (measured?.bytes && measured.bytes.length > WORTH_RELEASING) {
      this.measured = new Measure(measured.size, undefined, measured.sha256);
    }
  }

  async *stream(signal?: AbortSignal): AsyncIterable<Uint8Array> {
    const planned = this.measured;
    if (planned?.bytes) {
      yield planned.bytes;
      return;
    }
    const hash = createHash('sha256');
    for await (const chunk of this.#read(signal)) {
      hash.update(chunk);
      yield chunk;
    }
    const digest = hash.digest('hex');
    if (planned && digest !== planned.sha256) throw this.mismatch?.(digest) ?? this.changed();
  }

  async *#read(signal: AbortSignal | undefined): AsyncIterable<Uint8Array> {
    try {
      yield* this.open(signal);
    } catch (error) {
      signal?.throwIfAborted();
      throw this.unreadable(error);
    }
  }

  /** The error for content whose digest is not the measured one. The default is `PLAN_STALE`. */
  protected mismatch?(digest: string): TrueupError | undefined;

  protected changed(): TrueupError {
    return new TrueupError('PLAN_STALE', `${this.label} changed after it was planned.`, {
      hint: 'Plan again.',
    });
  }

  protected unreadable(cause: unknown): TrueupError {
    const reason = messageOf(cause instanceof TypeError ? (cause.cause ?? cause) : cause);
    return new TrueupError('RESOURCE_UNREADABLE', `Cannot read ${this.label}: ${reason}`, {
      hint: 'Check that it exists and that this user may read it.',
      cause,
    });
  }
}

export class FileContent extends StreamedContent {
  constructor(protected readonly label: string) {
    super();
  }

  override origin(): ContentSource {
    return { file: this.label };
  }

  override pin(): Content {
    return this.measured ? this : new FileContent(this.label);
  }

  override localFile(): string {
    return this.label;
  }

  /** Leaves the content unmeasured, since a declared resource is read anew by each run. */
  override bytesNow(): Buffer | undefined {
    const { measured } = this;
    if (measured?.bytes) return measured.bytes;
    const now = this.#readNow(INLINE_LIMIT);
    if (measured && now && !now.equals(measured)) throw this.changed();
    return now?.bytes;
  }

  /** Small files are read at once: that is several times faster than the thread pool. */
  override loadNow(): boolean {
    return (this.measured ??= this.#readNow(INLINE_LIMIT)) !== undefined;
  }

  override load(signal: AbortSignal): Promise<void> | undefined {
    return this.loadNow() ? undefined : super.load(signal);
  }

  measure(): Measure | undefined {
    return (this.measured ??= this.#readNow(Infinity));
  }

  protected open(signal?: AbortSignal): AsyncIterable<Uint8Array> {
    return createReadStream(this.label, { highWaterMark: CHUNK, signal });
  }

  #readNow(limit: number): Measure | undefined {
    let fd: number | undefined;
    try {
      // Without O_NONBLOCK, opening a named pipe would hang.
      fd = openSync(this.label, constants.O_RDONLY | constants.O_NONBLOCK);
      const stats = fstatSync(fd);
      if (!stats.isFile()) throw new Error('it is not a regular file');
      if (stats.size > limit) return undefined;
      // The size is only a hint: files grow, and those in /proc claim to be empty.
      let buffer = Buffer.allocUnsafe(Math.min(stats.size, INLINE_LIMIT) + 1);
      let count = readSync(fd, buffer);
      if (count === stats.size && count < buffer.length)
        return Measure.of(buffer.subarray(0, count));
      const meter = new Meter();
      meter.add(buffer.subarray(0, count));
      buffer = Buffer.allocUnsafe(CHUNK);
      while ((count = readSync(fd, buffer)) > 0) meter.add(buffer.subarray(0, count));
      return meter.finish();
    } catch (error) {
      throw this.unreadable(error);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }
}

export class UrlContent extends StreamedContent {
  /** Leaves out the user name, password and query, where credentials travel. */
  protected readonly label: string;
  readonly #url: URL;
  readonly #sha256: string | undefined;
  #listener: { limit: number; take: (start: Buffer) => void } | undefined;

  constructor(url: URL, sha256: string | undefined) {
    super();
    this.label = url.origin + url.pathname;
    this.#url = url;
    this.#sha256 = sha256;
    if (sha256) this.measured = new Measure(undefined, undefined, sha256);
  }

  override get once(): boolean {
    return true;
  }

  override origin(): ContentSource {
    return { url: this.#url, sha256: this.#sha256 };
  }

  override pin(): Content {
    return this.measured ? this : new UrlContent(this.#url, undefined);
  }

  measure(): Measure | undefined {
    return this.measured;
  }

  override onDownload(limit: number, take: (start: Buffer) => void): void {
    this.#listener = { limit, take };
  }

  protected async *open(signal?: AbortSignal): AsyncIterable<Uint8Array> {
    const { limit = 0, take } = this.#listener ?? {};
    const start: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of download(this.#url, this.#sha256, signal)) {
      if ((size += chunk.length) <= limit) start.push(chunk);
      yield chunk;
    }
    this.#listener = undefined;
    take?.(Buffer.concat(start));
  }

  protected override mismatch(digest: string): TrueupError | undefined {
    if (!this.#sha256) return undefined;
    return new TrueupError(
      'RESOURCE_UNREADABLE',
      `${this.label} has the SHA-256 ${digest}, not the declared ${this.#sha256}.`,
      { hint: 'Check the address and the digest against what the publisher states.' },
    );
  }
}
