/** An OTLP/HTTP client that retries as the SDKs do. */

import { formatDuration } from '../../component/fields.ts';
import type { Payload } from '../../otlp/payload.ts';
import { FieldReader, readString } from '../../otlp/wire.ts';
import { type Answer, excerpt, jsonOf, readAnswer, retryAfterMs } from '../../sinks/http-answer.ts';
import { requestsTo } from '../../sinks/http-request.ts';
import { readExportAnswer } from '../../sinks/otlp/answer.ts';
import { halves } from '../../util/halves.ts';
import { wait } from '../../util/wait.ts';
import { CommandError } from '../terminal.ts';
import { unreachable } from './admin.ts';

const RETRYABLE = [429, 502, 503, 504];
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 5000;
const ATTEMPT_MS = 30_000;
const MAX_ANSWER_BYTES = 64 * 1024;
const STATUS_MESSAGE = 2;

/** The message of a `google.rpc.Status` in either encoding, or else the body. */
function reasonOf(answer: Answer): string {
  const { body, headers, status, request } = answer;
  let words: string | Uint8Array = String((jsonOf(answer) as { message?: unknown } | null)?.message ?? '') || body;
  if (headers.get('content-type')?.includes('protobuf')) {
    try {
      const field = new FieldReader(body);
      if (field.find(STATUS_MESSAGE)) words = readString(body, field.start, field.end);
    } catch {
      words = '';
    }
  }
  return [`status ${status}`, excerpt(words, request)].filter(Boolean).join(': ');
}

export class Exporter {
  delivered = 0;
  leftOut = 0;
  retries = 0;
  private reached = false;

  constructor(
    private readonly url: string,
    private readonly headers: Record<string, string>,
    /** How long one request is tried again. */
    private readonly patienceMs: number,
    private readonly notice: (line: string) => void,
  ) {}

  /** Throws once the records are known not to be delivered, or the patience has run out. */
  async export(payload: Payload): Promise<void> {
    const giveUpAt = Date.now() + this.patienceMs;
    for (let backoff = FIRST_BACKOFF_MS; ; backoff = Math.min(2 * backoff, MAX_BACKOFF_MS)) {
      const setback = await this.attempt(payload);
      if (!setback) return;
      const pause = Math.round(setback.afterMs ?? backoff * (0.8 + 0.4 * Math.random()));
      if (Date.now() + pause > giveUpAt) throw new CommandError(`gave up: ${setback.reason}`);
      this.retries++;
      this.notice(`${setback.reason}; trying again in ${formatDuration(pause)}`);
      await wait(pause);
    }
  }

  private async attempt(payload: Payload): Promise<{ reason: string; afterMs?: number } | undefined> {
    const target = { contentType: 'application/x-protobuf', compression: 'gzip', headers: this.headers } as const;
    const request = requestsTo(this.url, { ...target, path: `/v1/${payload.signal}` })(payload.bytes);
    let answer: Answer;
    try {
      const { url, headers, body } = request;
      const signal = AbortSignal.timeout(ATTEMPT_MS);
      const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
      answer = await readAnswer(request, response, MAX_ANSWER_BYTES);
    } catch (error) {
      // An address that has never answered is more likely wrong than busy.
      if (!this.reached) throw new CommandError(unreachable(this.url, error));
      return { reason: unreachable(this.url, error) };
    }
    this.reached = true;
    const { status, headers } = answer;
    if (RETRYABLE.includes(status))
      return { reason: reasonOf(answer), afterMs: retryAfterMs(headers.get('retry-after')) };
    if (status === 413 && payload.count > 1) {
      for (const half of halves(payload, payload.count)) await this.export(half);
    } else if (status < 300) this.accept(answer, payload);
    else throw new CommandError(`refused with ${reasonOf(answer)}${status === 401 ? ' (give a key with --key)' : ''}`);
    return undefined;
  }

  private accept(answer: Answer, payload: Payload): void {
    let leftOut = 0;
    const failure = readExportAnswer(answer, payload, {
      warn: this.notice,
      leaveOut: (_reason, count, why) => {
        leftOut = count;
        this.notice(why);
      },
    });
    if (failure) throw new CommandError(`${failure.message}: ${failure.detail}`);
    this.leftOut += leftOut;
    this.delivered += payload.count - leftOut;
  }
}
