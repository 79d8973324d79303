import type { Consumer, Receipts } from '../component/delivery.ts';
import { DELIVERED } from '../component/outcome.ts';
import type { Payload } from '../otlp/payload.ts';

/** Says that the node has the records of this signal. */
export const receiptOf = (node: string, { signal }: Payload): string => `${node} ${signal}`;

/** Whether the node has the records of any signal. A receipt from below a partition begins with a line that names that. */
export const hasReceipt = (receipts: Receipts, node: string): boolean =>
  [...receipts.keys()].some((key) => key.startsWith(`${node} `, key.lastIndexOf('\n') + 1));

/** For a node that stores or charges: it is not given again what it has answered for. */
export function once(node: string, consume: Consumer): Consumer {
  return async (event, delivery) => {
    const { receipts } = delivery;
    if (!receipts) return consume(event, delivery);
    const fresh = event.filter((payload) => !receipts.has(receiptOf(node, payload)));
    const outcome = fresh.length > 0 ? await consume(fresh, delivery) : DELIVERED;
    if (outcome.kind === 'delivered')
      for (const payload of fresh) receipts.set(receiptOf(node, payload), outcome.warnings);
    return outcome;
  };
}
