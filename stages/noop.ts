import * as z from 'zod';
import { eventStage } from '../src/component/stage.ts';

export default eventStage({
  summary: 'Passes every event on unchanged, as a placeholder or a point to branch from.',
  spec: z.strictObject({}),
  create: () => (event) => event,
});
