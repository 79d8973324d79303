import { describe, it } from 'vitest';
import { FAULTS, LEADER_LOST } from '../faults/faults.ts';
import { runLedger } from '../faults/run.ts';

const SHORT = { seed: 4318, records: 0, faultMs: 200, pauseMs: 600, overlap: true, retention: 'limits' };

describe.concurrent('the ledger', { timeout: 150_000 }, () => {
  // An election takes a cluster up to ten seconds, so only `npm run test:faults` waits for one.
  it('balances after one fault of every kind but an election', async ({ expect }) => {
    const kinds = Object.keys(FAULTS).filter((kind) => kind !== LEADER_LOST);
    const { violations, totals } = await runLedger({ ...SHORT, kinds, faults: kinds.length });
    expect(violations).toEqual({});
    expect(totals.delivered).toBeGreaterThan(0);
    expect(totals.delivered + totals.dropped + totals.rejected + totals.refused).toBe(totals.sent);
  });

  it('finds records lost by a sink that acknowledges early', async ({ expect }) => {
    const plan = { ...SHORT, kinds: ['backend answers 503'], faults: 1, early: true };
    const { violations } = await runLedger(plan);
    expect(violations).toEqual({
      lost: { count: expect.any(Number), first: expect.stringMatching(/reached (all|errors)$/) },
    });
  });
});
