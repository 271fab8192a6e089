import { createHash } from 'node:crypto';
import { mkdtemp, open, rm } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

type Chunks = AsyncIterable<Uint8Array>;

/**
 * The content at a URL. A `Content-Encoding` may be the server's own packing, or may only say that
 * the published file is compressed. The content is decoded unless `sha256` is of something else.
 */
export async function* download(url: URL, sha256?: string, signal?: AbortSignal): Chunks {
  // fetch refuses a URL that holds credentials, and quotes it in the error.
  const address = url.origin + url.pathname + url.search;
  const response = await fetch(address, { headers: headersFor(url), signal: signal ?? null });
  if (!response.ok) {
    await response.body?.cancel();
    throw refusedWith(response.status, response.statusText);
  }
  const decoded = (response.body ?? []) as Chunks;
  const isEncoded = (response.headers.get('content-encoding') ?? 'identity') !== 'identity';
  if (sha256 === undefined || !isEncoded) yield* decoded;
  else if (!(yield* onlyIfDigestIs(sha256, decoded))) {
    const final = new URL(response.url);
    yield* await getUndecoded(final, headersFor(final.origin === url.origin ? url : final), signal);
  }
}

function headersFor({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  return {
    'accept-encoding': 'identity',
    ...((username || password) && { authorization: `Basic ${login}` }),
  };
}

const refusedWith = (status?: number, text?: string): Error =>
  new Error(`the server answered ${status} ${text}`);

/** Holds the content back in a nameless file, and returns whether it has passed it on. */
async function* onlyIfDigestIs(
  sha256: string,
  content: Chunks,
): AsyncGenerator<Uint8Array, boolean> {
  const folder = await mkdtemp(join(tmpdir(), 'trueup-download-'));
  const file = await open(join(folder, 'content'), 'wx+', 0o600).finally(() =>
    rm(folder, { recursive: true, force: true }),
  );
  try {
    const hash = createHash('sha256');
    for await (const chunk of content) await (hash.update(chunk), file.appendFile(chunk));
    if (hash.digest('hex') !== sha256) return false;
    yield* file.createReadStream({ start: 0, autoClose: false });
    return true;
  } finally {
    await file.close();
  }
}

/** fetch cannot be kept from decoding, so this takes a request of its own. */
async function getUndecoded(
  url: URL,
  headers: Record<string, string>,
  signal: AbortSignal | undefined,
): Promise<Chunks> {
  const { get } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    get(url, { headers: { 'user-agent': 'node', ...headers }, signal }, resolve).on(
      'error',
      reject,
    );
  });
  if (response.statusCode === 200) return response;
  response.destroy();
  throw refusedWith(response.statusCode, response.statusMessage);
}
