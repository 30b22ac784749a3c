import { Option, type Command } from 'commander';
import { InputError } from '../../base/errors.ts';
import { printableJson } from '../../base/printable.ts';
import { screenOf } from '../wrap.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { ContextsOptions } from '../../fleet/scan.ts';
import { pageOf } from '../../html/scan-page.ts';
import { isClean, reportOf, type Report } from '../../scan/report.ts';
import { runScan, type ScanOptions, type ScanResult } from '../../scan/scan.ts';
import { positiveDuration } from '../../settings/fields.ts';
import { statusOf } from '../exit.ts';
import { collect, parsedBy, verboseOption, withScanOptions } from '../options.ts';
import { withProgress } from '../progress.ts';
import type { Register } from '../register.ts';
import { tableOf } from '../scan/table.ts';

const formats = {
  table: (report, { target }, { verbose }) => tableOf(report, { ...screenOf(process.stdout), target, verbose }),
  json: (report) => printableJson(report),
  html: pageOf,
  prometheus: async (report) => (await (await import('../../scan/metrics.ts')).metricsOf(report)).trimEnd(),
} satisfies Record<
  string,
  (report: Report, result: ScanResult, options: ScanOptions & { verbose?: boolean }) => string | Promise<string>
>;

interface ScanCommandOptions extends ScanOptions, ContextsOptions {
  timeout: number;
  verbose?: boolean;
  output: keyof typeof formats;
}

async function scan(options: ScanCommandOptions): Promise<number> {
  const result = await runScan(options, withProgress);
  const report = reportOf(result);
  console.log(await formats[options.output](report, result, options));
  return statusOf(isClean(report));
}

const withContextsOptions = (command: Command): Command =>
  command
    .addOption(
      new Option('--all-contexts', 'scan every context of the kubeconfig').conflicts([
        'context',
        'contexts',
        'filename',
      ]),
    )
    .addOption(
      new Option('--contexts <names>', 'scan these contexts, separated by commas; may be repeated')
        .argParser(collect)
        .conflicts(['context', 'filename']),
    )
    .option('--config-for <context=file>', 'with several contexts, the settings file of one; may be repeated', collect)
    .addOption(
      new Option('--timeout <duration>', 'with several contexts, how long each may take')
        .argParser(parsedBy(positiveDuration))
        .default(2 * MINUTE_MS, '2m'),
    );

async function scanOneOrSeveral(options: ScanCommandOptions, command: Command): Promise<number> {
  if (options.allContexts ?? options.contexts) return (await import('../fleet/scan.ts')).scanContexts(options);
  if (options.configFor ?? command.getOptionValueSource('timeout') === 'cli') {
    throw new InputError('--config-for and --timeout need --contexts or --all-contexts.');
  }
  return scan(options);
}

export const scanCommand: Register = (program, finish) => {
  withContextsOptions(withScanOptions(program.command('scan')))
    .description('report every node that a DaemonSet is failing')
    .addOption(
      new Option('-o, --output <format>', 'how to print the report').choices(Object.keys(formats)).default('table'),
    )
    .addOption(verboseOption())
    .action(async (options: ScanCommandOptions, command: Command) => finish(await scanOneOrSeveral(options, command)));
};
