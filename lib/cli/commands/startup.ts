import { LIFTER_PORT } from '../../base/names.ts';
import { withClusterOptions } from '../options.ts';
import type { Register } from '../register.ts';
import { withSettingsOptions } from '../settings-file.ts';
import type { AdmitOptions, StartupOptions } from '../startup.ts';
import { withListenOptions } from './serve.ts';

export const startupCommands: Register = (program, finish) => {
  withSettingsOptions(withListenOptions(withClusterOptions(program.command('startup')), LIFTER_PORT), 'changes')
    .description("lift each new node's startup taint once its daemons serve, until stopped")
    .action(async (options: StartupOptions) => finish(await (await import('../startup.ts')).startup(options)));

  withClusterOptions(program.command('admit'))
    .description("lift a node's startup taint now, whatever it waits for")
    .argument('<node...>', 'the nodes to open')
    .option(
      '--config <file>',
      "a settings file (default: the settings of the cluster's lifter, or else ./everynode.yaml)",
    )
    .option('--no-config', 'do not read ./everynode.yaml')
    .action(async (nodes: string[], options: AdmitOptions) =>
      finish(await (await import('../startup.ts')).admit(nodes, options)),
    );
};
