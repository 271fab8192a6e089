// Works out what a repository's files are to hold, and what is in the way. It writes nothing.
import { decodeText, TrueupError, type Context, type Resource } from '../../../../src/index.js';
import { invalid } from '../../system/errors.js';
import { Host } from '../../system/host.js';
import type { Draft, Listing, RepositoryFormat, Rival } from './format.js';
import { cleanKey, isBinary } from './keys.js';
import { splitUrl } from './urls.js';

/** What a task asks for. */
export interface Request extends Listing {
  readonly name: string;
  /** As `readKey` gives it, if it differs from the stored one. */
  readonly key: Buffer | undefined;
  /** Whether the task declares a key, be it the stored one. */
  readonly isSigned: boolean;
  readonly isUrlSecret: boolean;
}

export interface Write {
  readonly draft: Draft;
  /** The bytes of the file that the draft was made from. Undefined if there was none. */
  readonly basedOn: Buffer | undefined;
  /** Whether the text holds a secret. */
  readonly isPrivate: boolean;
  /** A new key, as it is stored, at the path that the draft names, and the one that is stored now. */
  readonly key:
    | { readonly path: string; readonly bytes: Buffer; readonly replaces: Buffer | undefined }
    | undefined;
}

const MAX_KEY_SIZE = 16 * 1024 * 1024;

/** Refuses all but public keys. */
export async function readKey(ctx: Context, key: Resource): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of key.stream(ctx.signal)) {
    if ((size += chunk.length) > MAX_KEY_SIZE)
      throw invalid('key is over 16 MiB, so it is no key.');
    chunks.push(chunk);
  }
  return cleanKey(Buffer.concat(chunks));
}

export async function prepareWrite(
  ctx: Context,
  format: RepositoryFormat,
  request: Request,
): Promise<Write> {
  const { name, url = '', isSigned, isUrlSecret } = request;
  const host = ctx.use(Host);
  const basedOn = await host.readFile(ctx, format.fileOf(name));
  const text = decodeText(basedOn ?? Buffer.of());
  let key: Write['key'];
  if (request.key) {
    const bytes = format.encodeKey?.(request.key) ?? request.key;
    const { keyPath } = (await format.parse(ctx, name, text)) ?? {};
    const stored = keyPath === undefined ? undefined : await host.readFile(ctx, keyPath);
    if (!stored?.equals(bytes))
      key = { path: format.keyPathsOf(name)[isBinary(bytes) ? 1 : 0], bytes, replaces: stored };
  }
  const draft = format.edit(name, text, { ...request, keyPath: key?.path }, isSigned);
  const isPrivate = isUrlSecret && (!draft.credentials || splitUrl(url).address.includes('?'));
  return { draft, basedOn, key, isPrivate };
}

/** In a plan, each repository adds its draft to the shared files, for those that are planned later. */
export async function findRivals(
  ctx: Context,
  format: RepositoryFormat,
  draft: Draft,
): Promise<Rival[]> {
  if (ctx.phase !== 'plan') return format.findRivals(draft, await format.readAll(ctx));
  const files = await ctx.share(
    'host repository files',
    async () => new Map(await format.readAll(ctx)),
  );
  const file = format.fileOf(draft.name);
  files.set(file, `${files.get(file) ?? ''}\n\n${draft.text}`);
  return format.findRivals(draft, files);
}

export const refusalFor = ({ path, why }: Rival): TrueupError =>
  new TrueupError('OCCUPIED', `${path} ${why}, and the two cannot be used together.`, {
    hint: 'Take it out of that file, or declare the file absent.',
  });
