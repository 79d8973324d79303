import * as z from 'zod';
import { recordStage } from '../src/component/stage.ts';

export default recordStage({
  summary: 'Removes the records that match `when`.',
  spec: z.strictObject({}),
  checkWhen: (when) => (when ? undefined : 'a drop stage needs `when`, which says what to drop'),
  create: () => (payload, matched, call) => {
    call.drop('dropped', matched.length);
    return payload.filterAmong(matched, () => false);
  },
});
