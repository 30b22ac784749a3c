import { Argument } from 'commander';
import { SCRIPTS } from '../completion/scripts.ts';
import type { Register } from '../register.ts';

export const completionCommand: Register = (program) => {
  program
    .command('completion')
    .description('print a script that makes a shell complete commands, flags and names')
    .addArgument(new Argument('<shell>', 'the shell that will load it').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => console.log(SCRIPTS[shell]));
};
