import type { SourceContext } from '../component/component.ts';
import type { Consumer } from '../component/delivery.ts';
import { countRecords, merge } from '../component/event.ts';
import { DELIVERED, type Outcome, ofBranches, ofParts } from '../component/outcome.ts';
import { all, withOwn } from './fanout.ts';
import { type Counter, Histogram, LATENCY_BOUNDS } from './meters.ts';
import type { Station } from './reporter.ts';

/** A source's side of the pipeline. Every stream is given the same immutable event, so the body is read once. */
export function intake(station: Station, streams: readonly Consumer[]): SourceContext {
  const { meter, node, site } = station;
  const source = node.name;
  const latency = new Histogram(site.meters, 'weir_request_duration_seconds', { source }, LATENCY_BOUNDS);
  let last: Counter | undefined;
  return {
    ...station.context,

    deliver(decoded, delivery) {
      const event = merge(decoded.map(({ payload }) => payload));
      const count = countRecords(event);
      let own: Outcome = DELIVERED;
      for (const { unreadable, warnings } of decoded) {
        if (unreadable === 0 && warnings.length === 0) continue;
        meter.dropped('unreadable', unreadable);
        meter.noted('warned', 1);
        own = ofParts(own, { kind: 'delivered', leftOut: unreadable, warnings });
      }
      if (count === 0) return own;
      if (streams.length === 0) {
        meter.dropped('no_active_stream', count);
        return ofParts(own, {
          kind: 'delivered',
          leftOut: count,
          warnings: [station.say('no active stream reads it')],
        });
      }
      meter.passed(count);
      station.show(event);
      const results = streams.map((stream) => stream(event, delivery));
      return withOwn(own, all(results, ofBranches));
    },

    answered(key, signal, status, elapsedMs) {
      if (last?.labels.status !== status || last.labels.signal !== signal || last.labels.key !== key) {
        last = site.meters.counter('weir_requests_total', { source, key, signal, status });
      }
      last.value++;
      latency.observe(elapsedMs / 1000);
    },
  };
}
