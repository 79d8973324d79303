/**
 * The process that owns miniflare. It has a process group of its own, so Ctrl-C in the terminal reaches neither it nor
 * workerd before the batches are out. When its parent goes, for whatever reason, it takes workerd with it.
 */
import { messageOf } from '../../component/outcome.ts';
import { startWorkerd, type Workerd, type WorkerdOptions } from './workerd.ts';

export type RuntimeMessage = { port: number } | { error: string } | { ended: true };

const tell = (message: RuntimeMessage): unknown => process.connected && process.send?.(message);

let starting: Promise<Workerd> | undefined;

process.once('message', (options: WorkerdOptions) => {
  starting = startWorkerd(options, (stdout, stderr) => {
    stdout.pipe(process.stdout);
    stderr.pipe(process.stderr);
    stdout.once('close', () => tell({ ended: true }));
  });
  starting.then(
    ({ port }) => tell({ port }),
    (error) => tell({ error: messageOf(error) }),
  );
});

process.once('disconnect', async () => {
  await starting?.then(({ miniflare }) => miniflare.dispose()).catch(() => {});
  process.exit(0);
});
