import type { Send } from '../component/network.ts';

/**
 * Cloudflare puts the visitor's address in `x-real-ip` unless the Worker sets that header, and within a zone it takes
 * `CF-Connecting-IP` from there too. A sink's own `headers` may give another value.
 */
const NO_ADDRESS = '0.0.0.0';

export const sendByFetch: Send = ({ url, method = 'POST', headers, body, via }, signal) => {
  const init: RequestInit = {
    method,
    headers: { 'x-real-ip': NO_ADDRESS, ...headers },
    body,
    redirect: 'manual',
    signal,
  };
  return via ? via.fetch(url, init) : fetch(url, init);
};
