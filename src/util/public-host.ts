import { ipaddr } from './libraries.ts';

/** Names that no public DNS answers: those without a dot, and those reserved for private networks. */
const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|lan|svc|home\.arpa)$/;

/** The only part of IPv6 that is routed. Other parts can stand for any IPv4 address. */
const GLOBAL_IPV6 = '2000::/3';

/** Without the brackets of an IPv6 address, or the final dots of a name. */
export const bareHost = (hostname: string): string => hostname.toLowerCase().replace(/^\[|\]$|\.+$/g, '');

/** Judged by its text alone: nothing is resolved or dialled. */
export function isPublic(hostname: string): boolean {
  const host = bareHost(hostname);
  if (!ipaddr().isValid(host)) return !PRIVATE_NAME.test(host);
  const address = ipaddr().process(host);
  return address.range() === 'unicast' && (address.kind() === 'ipv4' || address.match(ipaddr().parseCIDR(GLOBAL_IPV6)));
}
