import { merge } from '../component/event.ts';
import { failureOf } from '../component/outcome.ts';
import { type SinkType, sink } from '../component/sink.ts';
import { items } from '../otlp/objects.ts';
import { pieces } from '../sinks/pieces.ts';
import type { SinkDefinition } from './define.ts';
import { inTime, lazily, NO_SPEC } from './guarded.ts';

/** Of protobuf, for one call. As objects, records take several times as much. */
const PIECE_BYTES = 2 * 1024 * 1024;

export const sinkType = (definition: SinkDefinition): SinkType =>
  sink<unknown>({
    summary: definition.summary ?? "A sink of the project's own.",
    spec: definition.spec ?? NO_SPEC,
    create(spec, context) {
      const created = lazily((node) => definition.create(spec, node), context);
      return {
        async send(event, call) {
          const pending = event.flatMap((payload) => [...pieces(payload, PIECE_BYTES)]);
          try {
            await inTime(context, call, definition.timeoutMs, async (given) => {
              for (; pending.length > 0 && !given.signal.aborted; pending.shift()) {
                await created()([...items(pending[0])], given);
              }
            });
            return undefined;
          } catch (error) {
            return { ...failureOf(error), remaining: merge([...pending]) };
          }
        },
      };
    },
  });
