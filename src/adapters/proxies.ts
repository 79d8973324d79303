/** Where a request comes from. A header is believed only when whoever could have set it is trusted. */
import type { IPv4, IPv6 } from 'ipaddr.js';
import type { Context } from '../component/context.ts';
import type { ClientInfo } from '../component/network.ts';
import { ipaddr } from '../util/libraries.ts';

type Address = IPv4 | IPv6;

/** With or without a port. IPv4 inside IPv6, as a dual-stack socket reports it, is IPv4. */
function parse(text: string): Address | undefined {
  const bare = text.trim().replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, '$1$3');
  return ipaddr().IPv4.isValidFourPartDecimal(bare) || ipaddr().IPv6.isValid(bare) ? ipaddr().process(bare) : undefined;
}

function rangeOf(text: string): [Address, number] | undefined {
  if (ipaddr().isValidCIDR(text)) return ipaddr().parseCIDR(text);
  const address = parse(text);
  return address && [address, address.kind() === 'ipv4' ? 32 : 128];
}

/** It is the peer. Each trusted proxy is asked, through `X-Forwarded-For`, for the one before it. */
export function behindProxies(
  { env, complain }: Pick<Context, 'env' | 'complain'>,
  peerOf: (request: Request) => string | undefined,
): ClientInfo['address'] {
  const listed = String(env.WEIR_TRUSTED_PROXIES ?? '').match(/[^\s,]+/g) ?? [];
  for (const text of listed)
    if (!rangeOf(text)) complain(`"${text}" in WEIR_TRUSTED_PROXIES is neither an address nor a range, and is ignored`);
  const ranges = listed.map(rangeOf).filter((range) => range !== undefined);
  const isTrusted = (address: Address): boolean =>
    ranges.some(([base, bits]) => base.kind() === address.kind() && address.match(base, bits));

  return (request) => {
    let address = parse(peerOf(request) ?? '');
    const claimed = request.headers.get('x-forwarded-for')?.split(',') ?? [];
    while (address && isTrusted(address)) {
      const before = parse(claimed.pop() ?? '');
      if (!before) break;
      address = before;
    }
    return address?.toString() ?? '';
  };
}
