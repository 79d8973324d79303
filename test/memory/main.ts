import { program } from 'commander';
import { runShapes } from './run.ts';

const { heap, ...options } = program
  .name('npm run test:memory --')
  .option('--seed <n>', 'chooses the sizes', Number, 4318)
  .option('--requests <n>', 'how many to choose, in place of every shape through every stage and sink', Number)
  .option('--heap <MiB>', "the cap on the isolate's heap", Number, 128)
  .option('--only <text>', 'only the requests whose description has this in it')
  .parse()
  .opts();

const { failures, answers, heap: peaks } = await runShapes({ ...options, heapMiB: heap, progress: console.log });
if (Object.keys(answers).length === 0) program.error('no request was sent; try --only "through NAME"');
console.table(answers);
console.log(`The most heap: ${peaks.live} MiB after a full collection, and ${peaks.withGarbage} MiB with garbage`);
for (const failure of failures) console.error(`FAILED: ${failure}`);
process.exit(failures.length > 0 ? 1 : 0);
