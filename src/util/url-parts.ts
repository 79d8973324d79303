import { Buffer } from 'node:buffer';

/** A `%` that starts no escape stays as it is. */
export const percentDecode = (text: string): string =>
  text.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());

/** The parts of a URL after its scheme that could be a credential, each as it is sent, decoded, and encoded again. */
export function credentialsIn({ username, password, pathname, search, searchParams }: URL): string[] {
  const segments = pathname.split('/');
  const values = search.split('&').map((pair) => pair.slice(pair.search(/=|$/) + 1) || pair.replace('?', ''));
  return [username, password, ...segments, ...pathname.split(/[/;=:,]/), ...values, ...searchParams.values()]
    .flatMap((part) => [part, percentDecode(part), encodeURIComponent(percentDecode(part))])
    .filter(Boolean);
}
