import { Option } from 'commander';
import { messageOf } from '../../config/input-error.ts';
import { exit } from '../exit.ts';
import type { Register } from '../register.ts';
import { reportOf } from '../report.ts';
import { survey, withSurveyOptions, type SurveyOptions } from '../survey.ts';
import { tableOf } from '../table.ts';
import { printable, printableJson } from '../text.ts';

interface ScanOptions extends SurveyOptions {
  output: 'table' | 'json';
}

async function scan(options: ScanOptions): Promise<number> {
  const result = await survey(options);
  const report = reportOf(result);
  console.log(options.output === 'json' ? printableJson(report) : tableOf(report));
  for (const { id, error } of result.unjudged) console.error(printable(`could not judge ${id}: ${messageOf(error)}`));

  const isClean = result.unjudged.length === 0 && report.findings.every(({ severity }) => severity === 'info');
  return isClean ? exit.clean : exit.unfinished;
}

export const scanCommand: Register = (program, finish) => {
  withSurveyOptions(program.command('scan'))
    .description('report every node that a DaemonSet is failing')
    .addOption(
      new Option('-o, --output <format>', 'how to print the report').choices(['table', 'json']).default('table'),
    )
    .action(async (options: ScanOptions) => finish(await scan(options)));
};
