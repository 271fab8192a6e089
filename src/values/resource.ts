import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { INSPECT, KIND, kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';

/** Content that compares by its bytes, wherever they come from. */
export interface Resource {
  readonly [KIND]: 'resource';
  /** The content piece by piece. In a run, it fails at the end if this is not what was planned. */
  stream(signal?: AbortSignal): AsyncIterable<Uint8Array>;
  /** The whole content, in memory. */
  bytes(): Promise<Uint8Array>;
  /** The whole content, as UTF-8. */
  text(): Promise<string>;
  /** The text, for a template or JSON. Throws `OUTPUT_COERCED` unless it can be had without waiting. */
  toString(): string;
}

/** Files and downloads up to this size are held in memory, and text up to it is shown in plans. */
export const INLINE_LIMIT = 256 * 1024;

/** What is known of content that has been read. */
export class Measure {
  #sha256: string | undefined;

  constructor(
    /** Undefined for a download that was given its digest. */
    readonly size: number | undefined,
    readonly bytes: Buffer | undefined,
    sha256?: string,
  ) {
    this.#sha256 = sha256;
  }

  static of(bytes: Buffer): Measure {
    return new Measure(bytes.length, bytes);
  }

  get sha256(): string {
    return (this.#sha256 ??= createHash('sha256')
      .update(this.bytes ?? '')
      .digest('hex'));
  }

  equals(other: Measure): boolean {
    return this.bytes && other.bytes
      ? this.bytes.equals(other.bytes)
      : this.sha256 === other.sha256;
  }
}

/** Where content comes from, as data. */
export type ContentSource =
  | { readonly bytes: Buffer }
  | { readonly file: string }
  | { readonly url: URL; readonly sha256: string | undefined };

/** The implementation of `Resource`, with the members that only the engine uses. */
export abstract class Content implements Resource {
  get [KIND](): 'resource' {
    return 'resource';
  }

  /** Whether the content turned out to be a secret when it was produced. */
  get secret(): boolean {
    return false;
  }

  /** Whether it is produced once for a plan and the apply of that plan, not once for each read. */
  get once(): boolean {
    return false;
  }

  /**
   * The content's size and digest, if they can be had without waiting. Undefined means "known after
   * apply".
   */
  abstract measure(): Measure | undefined;

  abstract stream(signal?: AbortSignal): AsyncIterable<Uint8Array>;

  /** Missing for content that a function produces. */
  origin?(): ContentSource;

  /** The file on this machine that holds the content, if one does. */
  localFile?(): string | undefined;

  /** For a download: has `take` called with up to `limit` of its first bytes, when it is next read. */
  onDownload?(limit: number, take: (start: Buffer) => void): void;

  /** Whether `measure` has no more to read. */
  get isMeasured(): boolean {
    return true;
  }

  /** The whole content, if that takes no waiting and little memory. */
  bytesNow(): Buffer | undefined {
    return this.measure()?.bytes;
  }

  /** A copy for one run, whose content is fixed by its first read. */
  pin(): Content {
    return this;
  }

  /** Loads the content synchronously if it can, and returns whether `measure` is ready. */
  loadNow(): boolean {
    return this.load === undefined;
  }

  /** Loads the content, so that `measure` is ready. */
  load?(signal: AbortSignal): Promise<void> | undefined;

  /** Frees the bytes in memory, if they can be read again. */
  release?(): void;

  async bytes(): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.stream()) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  async text(): Promise<string> {
    return (await this.bytes()).toString();
  }

  toString(): string {
    const bytes = this.bytesNow();
    if (bytes && isUtf8(bytes)) return bytes.toString();
    const why = bytes ? 'it is not UTF-8' : 'it is over 256 KiB, or has not been read yet';
    throw new TrueupError('OUTPUT_COERCED', `A resource was used as text or JSON, but ${why}.`, {
      hint: 'Pass it on whole, or read it in resource.lazy(async () => `…${await content.text()}`).',
    });
  }

  toJSON(): string {
    return this.toString();
  }

  [INSPECT](): string {
    return '<resource>';
  }
}

export class MemoryContent extends Content {
  readonly #measure: Measure;

  constructor(content: string | Uint8Array) {
    super();
    this.#measure = Measure.of(Buffer.from(content));
  }

  override origin(): ContentSource {
    return { bytes: this.#measure.bytes! };
  }

  measure(): Measure {
    return this.#measure;
  }

  async *stream(): AsyncIterable<Uint8Array> {
    if (this.#measure.bytes) yield this.#measure.bytes;
  }
}

export const isContent = (value: unknown): value is Content => kindOf(value) === 'resource';

/** `value` as a resource, if it is one, a string or a buffer. */
export function toContent(value: unknown): Content | undefined {
  if (typeof value === 'string' || value instanceof Uint8Array) return new MemoryContent(value);
  return isContent(value) ? value : undefined;
}
