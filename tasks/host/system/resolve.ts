// From a path under a host's root to the real path on its machine. A plan gives its cache as
// `planned`, and then resolves each folder once.
import type { HostCache } from './cache.js';
import type { Eventually } from './eventually.js';
import type { Machine } from './machine.js';
import { realFolder, resolveUnder } from './trace.js';

interface Rooted {
  readonly machine: Machine;
  readonly root: string;
}

export function resolveRoot({ machine, root }: Rooted, planned?: HostCache): Eventually<string> {
  if (root === '/') return '/';
  const real = planned?.folders.get('/') ?? realFolder(machine, root);
  planned?.folders.set('/', real);
  return real;
}

const resolveFully = async (host: Rooted, path: string, planned?: HostCache): Promise<string> =>
  resolveUnder(host.machine, await resolveRoot(host, planned), path, planned?.links);

function resolveFolder(host: Rooted, path: string, planned?: HostCache): Promise<string> {
  const found = resolveFully(host, `${path}/`, planned);
  if (!planned) return found;
  const { folders } = planned;
  folders.set(path, found);
  found.then(
    (real) => folders.set(path, real),
    () => folders.delete(path),
  );
  return found;
}

/** `path` is clean. A link at its end is followed only with `follow`. */
export function resolvePath(
  host: Rooted,
  path: string,
  follow: boolean,
  planned?: HostCache,
): Eventually<string> {
  if (follow || path === '/') return resolveFully(host, path, planned);
  const cut = path.lastIndexOf('/');
  const parent = path.slice(0, cut);
  const inside = (folder: string): string =>
    folder === parent ? path : (folder === '/' ? '' : folder) + path.slice(cut);
  const folder = planned?.folders.get(parent) ?? resolveFolder(host, parent, planned);
  return typeof folder === 'string' ? inside(folder) : folder.then(inside);
}
