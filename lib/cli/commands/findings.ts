import { targetNamed } from '../../kubernetes/cluster-flags.ts';
import { positiveDuration } from '../../settings/fields.ts';
import type { FindingsQuery } from '../../stack/findings.ts';
import { statusOf } from '../exit.ts';
import { parsedBy, verboseOption } from '../options.ts';
import type { Register } from '../register.ts';
import {
  fleetOption,
  onStack,
  print,
  withListOptions,
  type FleetChoice,
  type StackListOptions,
} from '../stack/stack.ts';
import { screenOf } from '../wrap.ts';

type FindingsOptions = FindingsQuery & StackListOptions & FleetChoice & { verbose?: boolean };

async function findings(options: FindingsOptions): Promise<number> {
  if (options.fleet !== undefined) return (await import('../fleet/findings.ts')).fleetFindings(options.fleet, options);
  const { listFindings, publicFindings } = await import('../../stack/findings.ts');
  const { findingsListText, PIPED_WIDTH } = await import('../stack/findings.ts');
  const list = await onStack(options, (deployment) => listFindings(options, deployment));
  const target = { ...targetNamed(list.cluster), config: options.config };
  const view = { ...screenOf(process.stdout, PIPED_WIDTH), target, verbose: options.verbose };
  print(options, publicFindings(list, target), () => [findingsListText(list, view)]);
  return statusOf(list.isClean);
}

export const findingsCommand: Register = (program, finish) => {
  withListOptions(program.command('findings'))
    .description('list what the deployed stack has found, asks approval for, and has been told to leave alone')
    .addOption(fleetOption())
    .option('--all', 'include findings that are settling or resolved')
    .option('--since <duration>', 'include what has ended this far back, such as 12h', parsedBy(positiveDuration))
    .addOption(verboseOption())
    .action(async (options: FindingsOptions) => finish(await findings(options)));
};
