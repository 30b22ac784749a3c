import { InvalidArgumentError } from 'commander';
import { isForOperators, remedies } from '../../remedies/index.ts';
import type { FixOptions } from '../fix.ts';
import { withClusterOptions, withScopeOptions } from '../options.ts';
import type { Register } from '../register.ts';
import { withSettingsOptions } from '../settings-file.ts';

function addRemedy(name: string, earlier: string[]): string[] {
  const known: string[] = remedies.filter(isForOperators).map((remedy) => remedy.name);
  if (!known.includes(name)) throw new InvalidArgumentError(`Allowed: ${known.join(', ')}.`);
  return [...earlier, name];
}

export const fixCommand: Register = (program, finish) => {
  withSettingsOptions(withScopeOptions(withClusterOptions(program.command('fix'))), 'changes')
    .description('show what would fix each finding, then do it under your own rights and verify it')
    .option('--allow <remedy>', 'use a remedy that is off, such as recreate-daemonset; may be repeated', addRemedy, [])
    .option('-y, --yes', 'do not ask before each disruptive step')
    .option('--dry-run', 'only show the plan')
    .action(async (options: FixOptions) => finish(await (await import('../fix.ts')).fix(options)));
};
