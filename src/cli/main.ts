import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { CommandError, warn } from './terminal.ts';

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  return Number(text);
}

const program = new Command('weir').description('An OpenTelemetry pipeline for Cloudflare Workers.').exitOverride();

program
  .command('serve')
  .description('run a topology locally, and reload it when its file changes')
  .argument('[topology]', 'a YAML or JSON file; weir.yaml, or else a default that prints what it gets')
  .option('--port <number>', 'the port to listen on; 0 picks a free one', port, 4318)
  .option('--host <address>', 'the address to listen on', '127.0.0.1')
  .option('--state <directory>', 'where the topology history and the counters are kept', '.weir')
  .option('--worker <file>', "the Worker's entry, in place of main in wrangler.toml")
  .addHelpText('after', '\nExample:\n  weir serve weir.yaml --port 4319')
  .action(async (file, flags) => (await import('./serve.ts')).serve(file, flags));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
  if (!(error instanceof CommandError)) throw error;
  warn(`weir: ${error.message}`);
  process.exit(1);
}
