import type { Send } from '../component/network.ts';

export const sendByFetch: Send = ({ url, method = 'POST', headers, body }, signal) =>
  fetch(url, { method, headers, body, redirect: 'manual', signal });
