import * as z from 'zod';
import { duration } from '../src/component/fields.ts';
import { TIMED_OUT, WITHDRAWN } from '../src/component/outcome.ts';
import { eventStage } from '../src/component/stage.ts';
import { wait } from '../src/util/wait.ts';

export default eventStage({
  summary: 'Holds each event for a fixed time, while its caller waits.',
  spec: z.strictObject({ delay: duration.describe('How long to hold each event.') }),
  traits: ({ delay }) => ({ holdMs: delay }),
  create:
    ({ delay }, { clock }) =>
    async (event, call) => {
      const allowed = call.timeLeft(delay);
      if (!(await wait(allowed, call.signal, clock))) return WITHDRAWN;
      return allowed < delay ? TIMED_OUT : event;
    },
});
