import ipaddr from 'ipaddr.js';
import { t } from '../../../src/index.js';

/** A CIDR block. AWS would store `10.0.0.5/16` as `10.0.0.0/16`, so host bits are refused. */
export const networkCidr = t.custom({
  name: 'network',
  neverSecret: true,
  canonical: (value: unknown): string => {
    const block = t.cidr.canonical(value);
    const family = isIpv6(block) ? ipaddr.IPv6 : ipaddr.IPv4;
    const start = `${family.networkAddressFromCIDR(block).toString()}/${block.split('/')[1]}`;
    if (t.cidr.canonical(start) === block) return block;
    throw new Error(`must start at the first address of its network, as ${start} does`);
  },
});

export const isIpv6 = (block: string): boolean => block.includes(':');
