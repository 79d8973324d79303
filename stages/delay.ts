import * as z from 'zod';
import { eventStage } from '../src/pipeline/component.ts';
import { duration } from '../src/pipeline/fields.ts';
import { TIMED_OUT, WITHDRAWN } from '../src/pipeline/outcome.ts';
import { wait } from '../src/pipeline/wait.ts';

export default eventStage({
  summary: 'Holds each event for a fixed time, while its caller waits.',
  spec: z.strictObject({ delay: duration.describe('How long to hold each event.') }),
  traits: ({ delay }) => ({ holdMs: delay }),
  create:
    ({ delay }) =>
    async (event, call) => {
      const allowed = call.timeLeft(delay);
      if (!(await wait(allowed, call.signal))) return WITHDRAWN;
      return allowed < delay ? TIMED_OUT : event;
    },
});
