import { Option } from 'commander';
import { SETTINGS_FILE, STOCK_NODE_IMAGE } from '../../base/names.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { DoctorOptions } from '../../doctor/context.ts';
import { positiveDuration } from '../../settings/fields.ts';
import type { InstallCommandOptions } from '../install.ts';
import type { ManifestsOptions } from '../manifests.ts';
import { parsedBy, withClusterOptions } from '../options.ts';
import type { Register } from '../register.ts';
import { sayingDefaultSettings } from '../settings-file.ts';
import { fleetOption, type FleetChoice } from '../stack/stack.ts';
import type { UninstallOptions } from '../uninstall.ts';

const settingsOption = () => new Option('--config <file>', "the stack's settings").default(SETTINGS_FILE);

const outputOption = (usual: string) =>
  new Option('-o, --output <format>', 'how to print').choices([usual, 'json']).default(usual);

async function doctor({ fleet, ...options }: DoctorOptions & FleetChoice): Promise<number> {
  if (fleet !== undefined) return (await import('../fleet/doctor.ts')).fleetDoctor(fleet, options);
  if (options.drill) return (await import('../drill.ts')).drill(options);
  return (await import('../doctor.ts')).doctor(options);
}

const fromSettingsOption = () =>
  new Option('--from-settings', 'ask nothing of AWS, and go by `forwarder.region` and `forwarder.roleArn`');

const forceOption = () => new Option('--force', 'remove the lifter even while nodes arrive with the startup taint');

const doctorCommand: Register = (program, finish) => {
  sayingDefaultSettings(withClusterOptions(program.command('doctor')))
    .description('check each link of a deployment, or what a first deploy needs, and say how to mend it')
    .addOption(settingsOption())
    .addOption(fleetOption())
    .addOption(
      new Option(
        '--timeout <duration>',
        "how long to wait for each half of an event's round trip, or each hop of a drill",
      )
        .argParser(parsedBy(positiveDuration))
        .default(MINUTE_MS, '1m'),
    )
    .option('--post', 'send a message to each Slack channel, to see that it arrives')
    .addOption(
      new Option('--drill', 'instead, make one harmless fault, and follow it through the pipeline').conflicts([
        'fleet',
        'post',
      ]),
    )
    .option('-y, --yes', 'do not ask before a drill')
    .addOption(outputOption('table'))
    .action(async (options: DoctorOptions & FleetChoice) => finish(await doctor(options)));
};

const manifestsCommand: Register = (program, finish) => {
  sayingDefaultSettings(program.command('manifests'))
    .description('print what the stack needs inside the cluster, for kubectl apply or a GitOps repository')
    .addOption(settingsOption())
    .addOption(fromSettingsOption().conflicts(['withoutStack', 'serve']))
    .option('--without-stack', "ask nothing of AWS, and leave out the forwarder's Deployment")
    .addOption(
      new Option('--serve', 'print `everynode serve` as a Deployment instead, which needs no stack').conflicts(
        'withoutStack',
      ),
    )
    .addOption(
      new Option('--startup', 'print only the lifter of the startup taint, which needs no stack').conflicts([
        'withoutStack',
        'fromSettings',
        'serve',
      ]),
    )
    .option('--image <image>', `with --serve or --startup, an image that has Node 24 (default: ${STOCK_NODE_IMAGE})`)
    .addOption(outputOption('yaml'))
    .action(async (options: ManifestsOptions) => finish(await (await import('../manifests.ts')).manifests(options)));
};

const installCommand: Register = (program, finish) => {
  sayingDefaultSettings(withClusterOptions(program.command('install')))
    .description(
      'apply what the stack needs inside the cluster, prune what it no longer does, and wait for the forwarder',
    )
    .addOption(settingsOption())
    .addOption(fromSettingsOption())
    .addOption(
      new Option('--timeout <duration>', "how long to wait for the forwarder's rollout")
        .argParser(parsedBy(positiveDuration))
        .default(5 * MINUTE_MS, '5m'),
    )
    .option('-y, --yes', 'do not ask')
    .option('--dry-run', 'only show the plan')
    .addOption(forceOption())
    .action(async (options: InstallCommandOptions) =>
      finish(await (await import('../install.ts')).runInstall(options)),
    );
};

const uninstallCommand: Register = (program, finish) => {
  withClusterOptions(program.command('uninstall'))
    .description('lift our holds and cordons, and remove our marks, accounts and policies from the cluster')
    .option('-y, --yes', 'do not ask')
    .option('--dry-run', 'only show the plan')
    .addOption(forceOption())
    .action(async (options: UninstallOptions) => finish(await (await import('../uninstall.ts')).runUninstall(options)));
};

export const installCommands: Register[] = [doctorCommand, manifestsCommand, installCommand, uninstallCommand];
