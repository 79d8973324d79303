import { wait } from '../../util/wait.ts';
import { warn } from '../terminal.ts';
import { Refused } from './admin.ts';

const POLL_MS = 300;

/** Polls in a row that may fail, as they do during a deploy, before the command does. */
const MAX_FAILURES = 10;

/** Calls `poll` again and again, until it gives false or the reader of the output has gone. */
export async function polling(poll: () => Promise<boolean>): Promise<void> {
  let read = true;
  process.stdout.once('error', () => {
    read = false;
  });
  for (let failures = 0; read; ) {
    await wait(POLL_MS * (failures + 1));
    try {
      if (!(await poll())) return;
      failures = 0;
    } catch (error) {
      const mayPass = error instanceof Refused && (error.status === 0 || error.status >= 500);
      if (!mayPass || ++failures === MAX_FAILURES) throw error;
      if (failures === 1) warn(`${error.message}; trying again`, 'yellow');
    }
  }
}
