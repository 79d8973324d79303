import * as z from 'zod';
import { recordStage } from '../src/pipeline/component.ts';

export default recordStage({
  summary: 'Removes the records that match `when`.',
  spec: z.strictObject({}),
  checkWhen: (when) => (when ? undefined : 'a drop stage needs `when`, which says what to drop'),
  create: () => (payload, matched, call) => {
    call.drop('dropped', matched.length);
    let next = 0;
    return payload.filter((cursor) => {
      if (next === matched.length || cursor.position !== matched[next]) return true;
      next++;
      return false;
    });
  },
});
