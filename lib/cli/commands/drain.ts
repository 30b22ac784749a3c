import { InvalidArgumentError, type Command } from 'commander';
import { parseLabelSelector } from '../../coverage/label-selector.ts';
import type { NodeOptions } from '../../drain/local/nodes.ts';
import type { DrainFlags } from '../drain/drain.ts';
import { addDaemonSet, parseTimeout, withClusterOptions } from '../options.ts';
import type { Register } from '../register.ts';
import { withSettingsOptions } from '../settings-file.ts';

const wholeNumber = (least: number) => (text: string) => {
  if (/^-?\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number, ${least} or more.`);
};

/** An empty selector, as an unset shell variable gives, would choose every node. */
function parseNodeSelector(text: string): string {
  if (parseLabelSelector(text)?.length) return text;
  throw new InvalidArgumentError('Expected a label selector, such as pool=batch.');
}

/** An empty command, as an unset shell variable gives, would succeed on every node. */
function parseCommand(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError('Expected a shell command.');
}

const onNodes = (command: Command, defaultTimeout: string) =>
  withSettingsOptions(withClusterOptions(command), 'changes')
    .argument('[nodes...]', 'the names of the nodes')
    .option('-l, --selector <selector>', 'the nodes with these labels, in place of names', parseNodeSelector)
    .option('--parallel <count>', 'how many nodes at a time; none starts after a drain has failed', wholeNumber(1), 1)
    .option(
      '--timeout <duration>',
      `how long to wait for each node; 0 is for ever (default: ${defaultTimeout})`,
      parseTimeout,
    )
    .option(
      '--allow-loss <namespace/name>',
      'let a node be left without this DaemonSet; may be repeated',
      addDaemonSet,
      [],
    )
    .option('--verbose', 'name every pod that is evicted, and every wait')
    .option('--dry-run', 'only show what would be done');

export const drainCommands: Register = (program, finish) => {
  onNodes(program.command('drain'), '0')
    .description('empty a node of workloads and then of daemon pods, and hold it empty')
    .option('--keep <namespace/name>', 'leave the pods of this DaemonSet; may be repeated', addDaemonSet, [])
    .option(
      '--grace-period <seconds>',
      'how long each pod has to end, 1 at the least (default: -1, its own period)',
      wholeNumber(-1),
    )
    .option('--force', 'evict pods that no controller would replace')
    .option('--delete-emptydir-data', 'evict workloads whose emptyDir data would be lost')
    .option('--skip-volume-wait', 'evict daemons although volumes are still attached')
    .option(
      '--exec <command>',
      'drain each node in turn, run this shell command with its name in EVERYNODE_NODE, and undrain it',
      parseCommand,
    )
    .option(
      '-y, --yes',
      'do not ask before installing the admission policy of the hold, or leaving no schedulable node',
    )
    .action(async (nodes: string[], options: DrainFlags) =>
      finish(await (await import('../drain/drain.ts')).drain(nodes, options)),
    );

  onNodes(program.command('undrain'), '10m')
    .description('release a drained node, wait until its daemons have proved themselves, and then let workloads return')
    .option('--force', 'let workloads return without waiting for the daemons')
    .action(async (nodes: string[], options: NodeOptions) =>
      finish(await (await import('../drain/drain.ts')).undrain(nodes, options)),
    );
};
