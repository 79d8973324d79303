/** The bulk API answers 200 whatever became of the documents, and gives each its own status. */

import type { Call } from '../../component/context.ts';
import { type Failure, retry } from '../../component/outcome.ts';
import type { Payload } from '../../otlp/payload.ts';
import { type Answer, jsonOf, quote } from '../http-answer.ts';

/** Asks for no more than is read here. */
export const BULK_QUERY =
  'filter_path=errors,items.*.status,items.*.error.type,items.*.error.reason,items.*.error.caused_by.reason';

interface ItemResult {
  readonly status?: number;
  readonly error?: {
    readonly type?: string;
    readonly reason?: string;
    readonly caused_by?: { readonly reason?: string };
  };
}

/** Errors with status 400 that are about the cluster or our settings, and would meet any document alike. */
const CLUSTER_FAULT =
  /^(?:invalid_index_name|index_closed|validation|index_creation)_exception|^illegal_argument_exception: (?:no write index|pipeline with id|Validation Failed)/;

const described = ({ error }: ItemResult): string =>
  [error?.type ?? 'no error given', error?.reason, error?.caused_by?.reason].filter(Boolean).join(': ');

const isStored = ({ status = 0 }: ItemResult): boolean => status >= 200 && status < 300;

const isRefused = (item: ItemResult): boolean => item.status === 400 && !CLUSTER_FAULT.test(described(item));

export function readBulkAnswer(
  answer: Answer,
  records: Payload,
  call: Call,
  complain: (detail: string) => void,
): Failure | undefined {
  const { errors, items } = (jsonOf(answer) ?? {}) as { errors?: unknown; items?: unknown };
  if (errors === false) return undefined;
  if (!Array.isArray(items) || items.length !== records.count) {
    const detail = `not an answer of the bulk API (check the address): ${quote(answer)}`;
    return retry('the destination did not say what became of the records', { detail });
  }
  const results = items.map((item): ItemResult => Object.values(item ?? {})[0] ?? {});
  const refused = results.filter(isRefused);
  if (refused.length > 0) {
    // The reason quotes the document, which in a batch may be another client's.
    const type = /^\w{1,64}$/.exec(refused[0].error?.type ?? '')?.[0] ?? 'status 400';
    call.leaveOut('rejected_by_destination', refused.length, `the destination refused documents (${type})`);
    complain(`documents were refused: ${quote(answer, described(refused[0]))}`);
  }
  const failed = Uint32Array.from(results.keys()).filter((at) => !isStored(results[at]) && !isRefused(results[at]));
  if (failed.length === 0) return undefined;
  const first = results[failed[0]];
  return retry(`the destination could not store ${failed.length} of ${records.count} records`, {
    detail: `item status ${first.status}, ${quote(answer, described(first))}`,
    remaining: [records.select(failed)],
  });
}
