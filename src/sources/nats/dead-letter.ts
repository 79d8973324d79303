/** The copy of a message that the source gives up on. */

import { messageOf } from '../../component/outcome.ts';
import type { Connection, Message } from '../../nats/connection.ts';
import { type Headers, headerBytes, ID_HEADER } from '../../nats/format.ts';
import { ERROR_CODE, hasCode, store } from '../../nats/jetstream.ts';

const TIMEOUT_MS = 5000;
const SUBJECT_HEADER = 'Weir-Subject';

export const isDeadLetter = ({ headers }: Message): boolean => SUBJECT_HEADER in headers;

const oneLine = (text: string): string => text.replace(/\p{Cc}/gu, ' ');

/** From the most notes to none. `Nats-` headers are orders to the server, not data. */
function headerChoices(message: Message, id: string, why: string): (Headers | undefined)[] {
  const own = Object.entries(message.headers).filter(([name]) => !name.startsWith('Nats-'));
  const bare = Object.fromEntries(own.map(([name, value]) => [name, oneLine(value)]));
  const marked = { ...bare, [SUBJECT_HEADER]: oneLine(message.subject) };
  const noted = { ...marked, [ID_HEADER]: id, 'Weir-Error': oneLine(why.slice(0, 500)) };
  return [noted, marked, own.length > 0 ? bare : undefined];
}

/** Resolves once a stream has the copy, with as many notes as the server and that stream leave room for. */
export async function bury(
  connection: Connection,
  message: Message,
  subject: string,
  id: string,
  why: string,
): Promise<void> {
  const { data } = message;
  let problem = "it is larger than the server's max_payload";
  for (const headers of headerChoices(message, `dead-${id}-${subject}`, why)) {
    if (data.length + (headers ? headerBytes(headers) : 0) > connection.maxPayload) continue;
    try {
      await store(connection, { subject, headers, data }, TIMEOUT_MS);
      return;
    } catch (error) {
      problem = messageOf(error);
      if (!hasCode(error, ERROR_CODE.messageTooLarge)) break;
    }
  }
  throw new Error(`its dead letter was not stored: ${problem}`);
}
