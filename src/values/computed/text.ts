// The text of a resource as an output. Resolving cannot wait, so it is repeated once a text is read.
import { isUtf8 } from 'node:buffer';
import { TrueupError } from '../../core/errors.js';
import { isOutput, Output } from '../output.js';
import { isContent, toContent, type Content, type Resource } from '../resource.js';

type Textual = Resource | string | Uint8Array;

/** Text is held in memory, and searched for in every message if it is a secret. */
const MAX_BYTES = 16 * 1024 * 1024;

/** By pinned content, the texts that took waiting. */
const texts = new WeakMap<Content, string>();

/**
 * The exact text of a resource, or of an output that gives one, such as `output(file, 'contents')`.
 * It is a secret if its source is. The source must be UTF-8, and at most 16 MiB.
 */
export function textOf(source: Textual | Output<Textual>): Output<string> {
  if (!isOutput(source) && !toContent(source)) throw notTextual();
  return new Output('text of a resource', {
    inputs: [source],
    compute: toText,
    secret: false,
    form: { text: true },
  });
}

function toText([source]: readonly unknown[]): string {
  if (typeof source === 'string') return source;
  if (source instanceof Uint8Array) return decode(Buffer.from(source));
  if (isContent(source)) return texts.get(source) ?? source.toString();
  throw notTextual();
}

const notTextual = (): TrueupError =>
  new TrueupError('INVALID_VALUE', 'textOf() takes a resource, text, bytes or an output of one.', {
    hint: "For a task's field, write textOf(output(task, 'field')).",
  });

function decode(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new TrueupError('OUTPUT_COERCED', 'What textOf() was given is not UTF-8.', {
    hint: 'Pass the resource on whole.',
  });
}

/** The text of pinned content, if it can be had without waiting. `loadText` reports any fault. */
export function textNow(content: Content): string | undefined {
  try {
    return texts.get(content) ?? content.toString();
  } catch {
    return undefined;
  }
}

/** Reads pinned content for `textNow`. A lazy resource that is not ready stays without a text. */
export async function loadText(content: Content, signal: AbortSignal): Promise<void> {
  const bytes = await readWhole(content, signal);
  if (bytes) texts.set(content, decode(bytes));
}

/** The bytes of pinned content that has to fit in memory. Undefined if it is not ready. */
export async function readWhole(
  content: Content,
  signal: AbortSignal,
): Promise<Buffer | undefined> {
  await content.load?.(signal);
  if (!content.measure()) return undefined;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of content.stream(signal)) {
    if ((size += chunk.length) > MAX_BYTES) {
      throw new TrueupError('RESOURCE_UNREADABLE', 'Content over 16 MiB cannot be a value.', {
        hint: 'Pass the resource on whole, without textOf() or a generated value.',
      });
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
