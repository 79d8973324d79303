import ipaddr from 'ipaddr.js';
import { isUnresolved } from '../../component/fields.ts';
import { type Topology, titleOf } from '../../topology/topology.ts';

/** Names that no public DNS answers: those without a dot, and those reserved for private networks. */
const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|lan|svc|home\.arpa)$/;

/** Judged by its text alone: nothing is resolved or dialled. */
export function isPublic(hostname: string): boolean {
  const host = hostname.toLowerCase().replace(/^\[|\]$|\.$/g, '');
  return ipaddr.isValid(host) ? ipaddr.process(host).range() === 'unicast' : !PRIVATE_NAME.test(host);
}

/** A sentence for each node that connects to an address that a Worker cannot dial. */
export function outOfReach({ sources, streams, mask }: Topology): string[] {
  return [...sources, ...streams.flatMap(({ nodes }) => nodes)].flatMap((node) => {
    const hidden = (node.traits.addresses ?? [])
      .filter((address) => !isUnresolved(address))
      .map((address) => new URL(address))
      .find((url) => !isPublic(url.hostname));
    return hidden ? [mask(`${titleOf(node)} connects to ${hidden.host}, which is not on the public internet`)] : [];
  });
}
