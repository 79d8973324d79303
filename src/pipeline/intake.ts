import type { Consumer } from '../component/delivery.ts';
import { countRecords, merge } from '../component/event.ts';
import { REQUEST_DURATION } from '../component/histograms.ts';
import { DELIVERED, type Outcome, ofBranches, ofParts } from '../component/outcome.ts';
import type { SourceContext } from '../component/source.ts';
import { all, branch, withOwn } from './fanout.ts';
import { type Counter, Histogram } from './meters.ts';
import type { Reporter } from './reporter.ts';

/** A source's side of the pipeline. Every stream is given the same immutable event, so the body is read once. */
export function intake(reporter: Reporter, streams: readonly Consumer[], copying: readonly boolean[]): SourceContext {
  const { meter, node, services } = reporter;
  const source = node.name;
  const latency = new Histogram(services.meters, REQUEST_DURATION, { source });
  let last: Counter | undefined;
  return {
    ...reporter.context,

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
          warnings: [reporter.say('no active stream reads it')],
        });
      }
      meter.passed(count);
      reporter.show(event);
      const results = branch(streams, copying, delivery, (stream) => stream(event, delivery));
      return withOwn(own, all(results, ofBranches));
    },

    answered(key, signal, status, elapsedMs) {
      if (last?.labels.status !== status || last.labels.signal !== signal || last.labels.key !== key) {
        last = services.meters.counter('weir_requests_total', { source, key, signal, status });
      }
      last.value++;
      latency.observe(elapsedMs / 1000);
    },
  };
}
