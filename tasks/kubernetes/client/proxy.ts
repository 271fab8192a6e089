import { BlockList, isIP } from 'node:net';

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1'];

/**
 * The proxy that the environment names for a server, by the rules of Go and so of kubectl: the
 * upper case wins, loopback is never proxied, and a proxy without a scheme speaks HTTP. undici's
 * `EnvHttpProxyAgent` follows other rules, and does not read networks such as `10.0.0.0/8`.
 */
export function proxyFor(server: string, env: NodeJS.ProcessEnv): string | undefined {
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const { protocol, hostname, port } = new URL(server);
  const secure = protocol === 'https:';
  const proxy = read(secure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (proxy === '') return undefined;
  const host = hostname.replace(/^\[|\]$/g, '');
  const exempt = [...LOOPBACK, ...read('NO_PROXY').toLowerCase().split(',')].some((entry) =>
    covers(entry.trim(), host, port || (secure ? '443' : '80')),
  );
  if (exempt) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** An entry is `*`, a network, or an address or domain with or without a port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, only = port] =
    /^\[(.*)\]:(\d+)$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
  if (name === '' || only !== port) return false;
  if (isIP(host)) return inNetwork(host, name);
  // With a leading dot, a domain stands only for what is below it.
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function inNetwork(address: string, network: string): boolean {
  const [family, width] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [base = '', bits = String(width)] = network.split('/');
  if (isIP(base) !== isIP(address) || !/^\d+$/.test(bits) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(base, Number(bits), family);
  return list.check(address, family);
}
