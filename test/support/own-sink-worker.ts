/** The product's Worker, with the sink type `own`, which holds its records for a moment. */
import { createWorker, defineSink } from '../../src/index.ts';

const own = defineSink({
  timeoutMs: 60_000,
  create: () => async (items) => {
    await new Promise((resolve) => setTimeout(resolve));
    if (items.length === 0) throw new Error('no records');
  },
});

export default createWorker({ topology: '', sinks: { own } });
export { WeirControl, WeirObject } from '../../src/index.ts';
