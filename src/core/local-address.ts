import { createHash } from 'node:crypto';
import { lstatSync, readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, isAbsolute, join, parse, sep } from 'node:path';

let machine: string | undefined;

/** systemd asks that the machine ID be kept private, so only a hash of it is used. */
function machineId(): string {
  if (machine !== undefined) return machine;
  let id = '';
  try {
    id = readFileSync('/etc/machine-id', 'utf8').trim();
  } catch {
    // Not every system has one.
  }
  return (machine = createHash('sha256')
    .update(`trueup ${id || hostname()}`)
    .digest('hex')
    .slice(0, 12));
}

/**
 * The address (see `Task.locate`) of a real path on this machine. A task type whose objects are
 * local files returns it, so that a prune keeps those that a `resource.file` reads.
 */
export const localAddress = (realPath: string): string => `host:${machineId()}:${realPath}`;

/** As many as Linux follows. */
const MAX_LINKS = 40;

/** The addresses of all that it takes to open an absolute path: directories, links and the file. */
export function addressesOnTheWayTo(path: string): string[] {
  const addresses: string[] = [];
  const names = path.split(sep);
  let [at, links] = [parse(path).root, 0];
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    at = join(at, name);
    addresses.push(localAddress(at));
    const target = linkTarget(at);
    if (target === undefined || ++links > MAX_LINKS) continue;
    names.unshift(...target.split(sep));
    at = isAbsolute(target) ? parse(target).root : dirname(at);
  }
  return addresses;
}

function linkTarget(path: string): string | undefined {
  try {
    return lstatSync(path).isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    // What cannot be read leads nowhere.
    return undefined;
  }
}
