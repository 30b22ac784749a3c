import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { printableLines } from '../base/printable.ts';
import { clusterFlagsOf } from '../kubernetes/cluster-flags.ts';
import { explainFailure } from '../kubernetes/failures.ts';
import { approvalCommands } from './commands/approve.ts';
import { clickKeyCommand } from './commands/click-key.ts';
import { completionCommand } from './commands/completion.ts';
import { drainCommands } from './commands/drain.ts';
import { explainCommand } from './commands/explain.ts';
import { findingsCommand } from './commands/findings.ts';
import { fixCommand } from './commands/fix.ts';
import { historyCommand } from './commands/history.ts';
import { initCommand } from './commands/init.ts';
import { installCommands } from './commands/install.ts';
import { pauseCommands } from './commands/pause.ts';
import { planCommand } from './commands/plan.ts';
import { reportCommand } from './commands/report.ts';
import { scanCommand } from './commands/scan.ts';
import { serveCommand } from './commands/serve.ts';
import { silenceCommand } from './commands/silence.ts';
import { startupCommands } from './commands/startup.ts';
import { waitCommand } from './commands/wait.ts';
import { exit } from './exit.ts';
import type { Register } from './register.ts';

const commands: Register[] = [
  scanCommand,
  explainCommand,
  initCommand,
  planCommand,
  waitCommand,
  serveCommand,
  startupCommands,
  fixCommand,
  drainCommands,
  findingsCommand,
  historyCommand,
  reportCommand,
  approvalCommands,
  pauseCommands,
  silenceCommand,
  ...installCommands,
  clickKeyCommand,
  completionCommand,
];

export function createProgram(finish: (status: number) => void): Command {
  const program = new Command('everynode')
    .description('Finds the nodes that a DaemonSet has quietly failed, explains why, and fixes them safely.')
    .version(manifest.version, '--version')
    .showHelpAfterError('Add --help for usage.')
    .exitOverride();
  for (const register of commands) register(program, finish);
  return program;
}

export async function run(args: readonly string[]): Promise<number> {
  let status: number = exit.clean;
  const program = createProgram((result) => (status = result));
  if (args[0] === '__complete') return (await import('./completion/complete.ts')).complete(program, args.slice(1));
  let flags: string[] = [];
  program.hook('preAction', (_, command) => void (flags = clusterFlagsOf(command.opts())));

  try {
    await program.parseAsync(args, { from: 'user' });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? exit.clean : exit.unusable;
    console.error(printableLines(`everynode: ${explainFailure(error, flags)}`));
    return exit.unusable;
  }
}
