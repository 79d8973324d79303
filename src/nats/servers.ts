/** The spec fields that say where NATS is and how to log in, shared by the sink and the source. */
import * as z from 'zod';
import { invalid, urlOf } from '../component/fields.ts';
import { percentDecode } from '../util/url-parts.ts';
import { checkCreds, type Login, type Server } from './connection.ts';

export interface ServerSpec extends Login {
  readonly url: readonly string[];
}

const secret = z.union([z.string(), z.number()]).transform(String);

/** A file pasted into a variable often loses its last line break, or has its line breaks written as `\n`. */
const creds = z.string().transform((pasted, context) => {
  if (pasted === '') return undefined;
  const text = `${pasted
    .replace(/\\r|\r/g, '')
    .replaceAll('\\n', '\n')
    .trim()}\n`;
  try {
    checkCreds(text);
    return text;
  } catch {
    return invalid(context, "must be the text of a .creds file, with the user's JWT and seed, and not its path");
  }
});

export const serverFields = {
  url: z
    .union([z.string(), z.array(z.string())])
    .transform((input) => [input].flat().flatMap((urls) => urls.split(',').map((url) => url.trim())))
    .pipe(z.array(urlOf('wss', 'ws', 'tls', 'nats')).min(1, 'needs at least one URL'))
    .meta({ kind: 'URL or list' })
    .describe('The server, as `wss://`, `ws://`, `tls://` or `nats://`, or a list of the servers of one cluster.'),
  token: secret.optional().describe('A token to log in with.'),
  user: secret.optional().describe('A user to log in as, with `password`.'),
  password: secret.optional().describe('The password of `user`.'),
  creds: creds.optional().describe('The text of a `.creds` file to log in with.'),
};

export function checkLogin({ token, user, password, creds }: Login, context: z.RefinementCtx): void {
  if ([token, user, creds].filter(Boolean).length > 1) invalid(context, 'set only one of token, user and creds');
  if (password && !user) invalid(context, 'a password needs a user', ['password']);
}

/** A login in a URL applies when the spec has none. As in every NATS client, a user alone is a token. */
export function serversOf({ url: urls, token, user, password, creds }: ServerSpec): Server[] {
  return urls.map((text) => {
    const url = new URL(text);
    if (token || user || creds || !url.username) return { url, token, user, password, creds };
    const [name, secret] = [url.username, url.password].map(percentDecode);
    return secret ? { url, user: name, password: secret } : { url, token: name };
  });
}
