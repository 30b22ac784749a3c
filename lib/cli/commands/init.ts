import { SETTINGS_FILE } from '../../base/names.ts';
import type { InitOptions } from '../../scan/init/draft-settings.ts';
import { collect, withSourceOptions } from '../options.ts';
import type { Register } from '../register.ts';

export const initCommand: Register = (program, finish) => {
  withSourceOptions(program.command('init'))
    .description("write a settings file that requires today's coverage")
    .argument('[file]', 'the file to create, which must not exist or be empty; - prints it', SETTINGS_FILE)
    .option('--name <cluster>', "the cluster's name (default: from the context, or the nodes' labels)")
    .option('--slack <channel>', "the channel for the stack's messages: an ID, or '#name' in quotes")
    .option(
      '--pool-label <key>',
      "a label that names a node's pool, besides the well-known ones; may be repeated",
      collect,
    )
    .action(async (file: string, options: InitOptions) => {
      const { init } = await import('../init.ts');
      finish(await init(file, options));
    });
};
