import { type RecordStageType, recordStage } from '../component/stage.ts';
import { editItems } from '../otlp/edit/items.ts';
import type { Item } from '../otlp/model.ts';
import { Payload, type Positions } from '../otlp/payload.ts';
import type { StageDefinition, StageResult } from './define.ts';
import { inTime, lazily, NO_SPEC } from './guarded.ts';

/** The most records that are held as objects, and waited for, at one time. */
const WAVE = 1024;

type Edited = ReturnType<typeof editItems>;

export const stageType = (definition: StageDefinition): RecordStageType =>
  recordStage<unknown>({
    summary: definition.summary ?? "A stage of the project's own.",
    spec: definition.spec ?? NO_SPEC,
    waits: true,
    create(spec, context) {
      const created = lazily((node) => definition.create(spec, node), context);
      return async (payload, matched, call) => {
        const edited = await inTime(context, call, definition.timeoutMs, async (given) => {
          const change = created();
          const done: Edited[] = [];
          for (const [part, positions] of waves(payload, matched)) {
            given.signal.throwIfAborted();
            done.push(await edit(part, positions, (item) => change(item, given)));
          }
          return done;
        });
        for (const { dropped } of edited) call.drop('dropped', dropped);
        return Payload.concat(edited.map((one) => one.payload).filter(({ count }, i) => count > 0 || i === 0));
      };
    },
  });

function* waves(payload: Payload, matched: Positions): Generator<[Payload, Positions]> {
  if (matched.length <= WAVE) return yield [payload, matched];
  for (let first = 0; first < matched.length; first += WAVE) {
    const start = first === 0 ? 0 : matched[first];
    const positions = matched.slice(first, first + WAVE).map((position) => position - start);
    yield [payload.slice(start, matched[first + WAVE]), positions];
  }
}

/** One pass is enough while no result is a promise. Otherwise a second one writes the results once they are all in. */
async function edit(
  payload: Payload,
  matched: Positions,
  change: (item: Item) => StageResult | Promise<StageResult>,
): Promise<Edited> {
  const results: (StageResult | Promise<StageResult>)[] = [];
  let waiting = false;
  const first = editItems(payload, matched, (item) => {
    const result = change(item);
    const orItself = (settled: StageResult): StageResult => (settled === undefined ? [item] : settled);
    if (!(result instanceof Promise)) {
      results.push(orItself(result));
      return waiting ? null : result;
    }
    waiting = true;
    const later = result.then(orItself);
    // A later record may throw before anybody waits for this one.
    later.catch(() => {});
    results.push(later);
    return null;
  });
  if (!waiting) return first;
  const settled = (await Promise.all(results)).values();
  return editItems(payload, matched, () => settled.next().value);
}
