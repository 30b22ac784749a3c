import { InvalidArgumentError, Option, type Command } from 'commander';
import { DAY_MS, MINUTE_MS } from '../../base/time.ts';
import { SERVE_PORT } from '../../base/names.ts';
import { positiveDuration } from '../../settings/fields.ts';
import { parsedBy, withClusterOptions, withScopeOptions } from '../options.ts';
import type { Register } from '../register.ts';
import type { ServeOptions } from '../serve/serve.ts';
import { withSettingsOptions } from '../settings-file.ts';

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError('Expected a port from 0 to 65535.');
}

// Node takes an empty address, as from a variable that is not set, for every interface.
function parseAddress(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError("Expected an address such as 127.0.0.1, or '*' for every interface.");
}

export const withListenOptions = (command: Command, port: number): Command =>
  command
    .option('--address <address>', "where to listen; '*' is every interface", parseAddress, '127.0.0.1')
    .option('--port <port>', 'the port to listen on; 0 takes a free one', parsePort, port);

export const serveCommand: Register = (program, finish) => {
  const command = withListenOptions(withScopeOptions(withClusterOptions(program.command('serve'))), SERVE_PORT);
  withSettingsOptions(command, 'watches')
    .description('watch a cluster, and serve Prometheus metrics, health probes and the map')
    .option('--local-map', 'show the map only on localhost, as through kubectl port-forward')
    .addOption(
      new Option('--interval <duration>', 'the longest pause between two scans; a change is judged sooner')
        .argParser(parsedBy(positiveDuration.refine((ms) => ms <= DAY_MS, 'expected at most 1d')))
        .default(MINUTE_MS, '1m'),
    )
    .action(async (options: ServeOptions) => finish(await (await import('../serve/serve.ts')).serve(options)));
};
