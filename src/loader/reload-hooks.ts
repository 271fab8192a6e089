// The module hooks of `withFreshModules`. Node runs them in a thread of their own.
import type { InitializeHook, ResolveHook } from 'node:module';
import type { MessagePort } from 'node:worker_threads';

export interface HookData {
  /** Holds the version that the user's modules get. */
  readonly latest: Int32Array;
  /** Gets the URL of each of the user's modules. */
  readonly port: MessagePort;
  /** The URLs of trueup's own folders. */
  readonly library: readonly string[];
}

let data: HookData;

export const initialize: InitializeHook<HookData> = (given) => void (data = given);

/** Reports each of the user's modules, and puts the latest version in its URL. Packages keep theirs. */
export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await next(specifier, context);
  const { url } = resolved;
  const isPackage =
    url.includes('/node_modules/') || data.library.some((folder) => url.startsWith(folder));
  if (isPackage || !url.startsWith('file:')) return resolved;
  data.port.postMessage(url);
  const versioned = new URL(url);
  versioned.searchParams.set('version', String(Atomics.load(data.latest, 0)));
  return { ...resolved, url: versioned.href };
};
