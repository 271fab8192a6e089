import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf, TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import { generatorOf, isOutput, Output, RECIPE } from './output.js';
import { Content, MemoryContent, toContent, type Measure, type Resource } from './resource.js';
import { FileContent, UrlContent } from './streamed-content.js';

type Produced = string | Uint8Array | Resource;
type Producer = () =>
  Produced | Output<Produced> | undefined | Promise<Produced | Output<Produced> | undefined>;

class LazyContent extends Content {
  readonly #produce: Producer;
  #inner: Content | undefined;
  #secret = false;
  #loading: Promise<void> | undefined;

  constructor(produce: Producer) {
    super();
    this.#produce = produce;
  }

  override get secret(): boolean {
    return this.#secret || this.#inner?.secret === true;
  }

  override get once(): boolean {
    return true;
  }

  override pin(): Content {
    return this.#inner ? this : new LazyContent(this.#produce);
  }

  override load(signal: AbortSignal): Promise<void> {
    return (this.#loading ??= this.#fill(signal).finally(() => (this.#loading = undefined)));
  }

  async #fill(signal: AbortSignal): Promise<void> {
    this.#inner ??= await this.#run();
    await this.#inner?.load?.(signal);
  }

  async #run(): Promise<Content | undefined> {
    try {
      const value = this.#unwrap(await this.#produce());
      const content = toContent(value);
      if (content || value === undefined) return content?.pin();
      throw new Error('it must return text, bytes or a resource');
    } catch (cause) {
      if (cause instanceof TrueupError) throw cause;
      const detail = `The function given to resource.lazy failed: ${messageOf(cause)}`;
      throw new TrueupError('RESOURCE_UNREADABLE', detail, { cause });
    }
  }

  #unwrap(value: unknown): unknown {
    if (!isOutput(value)) return value;
    const recipe = value[RECIPE]();
    if ('task' in recipe) throw new Error("it cannot read a task's output; use .map() on that");
    if (generatorOf(value)) throw new Error('it cannot hold a generated value');
    this.#secret ||= recipe.secret;
    return this.#unwrap(recipe.compute(recipe.inputs.map((input) => this.#unwrap(input))));
  }

  override localFile(): string | undefined {
    return this.#inner?.localFile?.();
  }

  override onDownload(limit: number, take: (start: Buffer) => void): void {
    this.#inner?.onDownload?.(limit, take);
  }

  override bytesNow(): Buffer | undefined {
    return this.#inner?.bytesNow();
  }

  measure(): Measure | undefined {
    return this.#inner?.measure();
  }

  async *stream(signal?: AbortSignal): AsyncIterable<Uint8Array> {
    const content = this.#inner ?? (await this.#run());
    if (!content) throw new TrueupError('RESOURCE_UNREADABLE', 'A lazy resource is not ready.');
    yield* content.stream(signal);
  }
}

/** Makes a resource now from a plain value, or in the run from an output or a secret. */
export interface ResourceMaker<From, Options extends unknown[] = []> {
  (source: From, ...options: Options): Resource;
  (source: From | Output<From>, ...options: Options): Resource | Output<Resource>;
}

function maker<From, Options extends unknown[] = []>(
  name: string,
  expected: string,
  make: (source: From, ...options: Options) => Content | undefined,
): ResourceMaker<From, Options> {
  const build = (source: From | Output<From>, ...options: Options): Resource | Output<Resource> => {
    if (isOutput(source)) {
      return new Output(`resource.${name} of an output`, {
        inputs: [source],
        compute: ([value]) => build(value as From, ...options),
        secret: false,
        ...(name === 'text' && { form: { content: true } }),
      });
    }
    const made = make(source, ...options);
    if (made) return made;
    throw new TrueupError('INVALID_VALUE', `resource.${name} takes ${expected}.`);
  };
  return build as ResourceMaker<From, Options>;
}

function fromUrl(address: string | URL, options: { sha256?: string } = {}): Content | undefined {
  checkOptionNames('resource.url', options, ['sha256']);
  const { sha256 } = options;
  if (sha256 !== undefined && !/^[0-9a-f]{64}$/i.test(sha256)) {
    throw new TrueupError('INVALID_VALUE', 'The sha256 of resource.url must be 64 hex digits.');
  }
  const url = URL.canParse(String(address)) ? new URL(address) : undefined;
  return url && /^https?:$/.test(url.protocol)
    ? new UrlContent(url, sha256?.toLowerCase())
    : undefined;
}

/** The ways to give content. All compare by their bytes, in bounded memory. */
export const resource = {
  text: maker<string>('text', 'a string', (text) =>
    typeof text === 'string' ? new MemoryContent(text) : undefined,
  ),
  bytes: maker<Uint8Array>('bytes', 'a Buffer or Uint8Array', (bytes) =>
    bytes instanceof Uint8Array ? new MemoryContent(bytes) : undefined,
  ),
  /** A local file, read by each run. A relative path starts at the working directory. */
  file: maker<string | URL>('file', 'a path or a file: URL', (path) => {
    if (path instanceof URL) return new FileContent(fileURLToPath(path));
    return typeof path === 'string' ? new FileContent(resolve(path)) : undefined;
  }),
  /** A download. With `sha256` it is fetched only when it has to be written, and is checked. */
  url: maker<string | URL, [options?: { sha256?: string }]>('url', 'an http(s) URL', fromUrl),
  /** Content that a function produces, once for each plan. Undefined means "not ready yet". */
  lazy: (produce: Producer): Resource => new LazyContent(produce),
} as const;
