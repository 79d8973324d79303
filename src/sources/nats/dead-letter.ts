/** The copy of a message that the source gives up on. */

import { messageOf } from '../../component/outcome.ts';
import type { Message } from '../../nats/connection.ts';
import { type Headers, headerBytes, ID_HEADER, SUBJECT_HEADER } from '../../nats/format.ts';
import { ERROR_CODE, hasCode, store } from '../../nats/jetstream.ts';
import type { Link } from '../../nats/link.ts';
import { nodeCrypto } from '../../util/libraries.ts';
import { touch } from '../../util/touch.ts';

const TIMEOUT_MS = 5000;

/** How many copies without a marker are remembered. */
const REMEMBERED = 1024;

const oneLine = (text: string): string => text.replace(/\p{Cc}/gu, ' ');

/** From the most notes to none. `Nats-` headers are orders to the server, not data. */
function headerChoices(message: Message, id: string, why: string): (Headers | undefined)[] {
  const own = Object.entries(message.headers).filter(([name]) => !name.startsWith('Nats-'));
  const bare = Object.fromEntries(own.map(([name, value]) => [name, oneLine(value)]));
  const marked = { ...bare, [SUBJECT_HEADER]: oneLine(message.subject) };
  const noted = { ...marked, [ID_HEADER]: id, 'Weir-Error': oneLine(why.slice(0, 500)) };
  return [noted, marked, own.length > 0 ? bare : undefined];
}

export class DeadLetters {
  /**
   * The source reads dead letters too, and the stream keeps what has been settled. Another source's dead letter then
   * stays where it is, or the two would copy it back and forth without end.
   */
  readsOwn = false;
  /** The digests of the copies that had no room for the marker, by which they are known when they come back. */
  private readonly unmarked = new Map<string, true>();

  constructor(
    private readonly subject: string | undefined,
    private readonly link: Link,
  ) {}

  /** Resolves once a stream has the copy, with as many notes as the server and that stream leave room for. */
  async bury(message: Message, id: string, why: string): Promise<void> {
    const { subject, unmarked } = this;
    const { data } = message;
    if (!subject || (this.readsOwn && SUBJECT_HEADER in message.headers)) return;
    const connection = this.link.connection();
    let problem = "it is larger than the server's max_payload";
    for (const headers of headerChoices(message, `dead-${id}-${subject}`, why)) {
      if (data.length + (headers ? headerBytes(headers) : 0) > connection.maxPayload) continue;
      const digest =
        this.readsOwn && !headers?.[SUBJECT_HEADER] && nodeCrypto().createHash('sha256').update(data).digest('base64');
      if (digest && unmarked.has(digest)) return;
      try {
        await store(connection, { subject, headers, data }, TIMEOUT_MS);
        if (digest) touch(unmarked, digest, true, REMEMBERED);
        return;
      } catch (error) {
        problem = messageOf(error);
        if (!hasCode(error, ERROR_CODE.messageTooLarge)) break;
      }
    }
    throw new Error(`its dead letter was not stored: ${problem}`);
  }
}
