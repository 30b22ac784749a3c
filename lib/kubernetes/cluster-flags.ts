import { UNKNOWN_CONTEXT } from '../base/names.ts';
import { shellCommand, wordsOfCommand } from '../base/shell.ts';
import { timestamp } from '../base/time.ts';
import type { KubeconfigChoice } from './kubeconfig.ts';

/** What was judged, and so what a suggested command must be aimed at. */
export interface CommandTarget extends KubeconfigChoice {
  /** The files of a dump. */
  filename?: readonly string[];
  now?: number;
  namespace?: string;
  config?: string;
  /** The settings file of the current folder was not used. */
  noConfig?: boolean;
}

/** The sentence that explains the placeholder, if one of these texts has it. */
export const contextHintsFor = (texts: readonly string[]): string[] =>
  texts.some((text) => text.includes(`context=${UNKNOWN_CONTEXT}`))
    ? [`In the commands, replace ${UNKNOWN_CONTEXT} with this cluster's context.`]
    : [];

/** The pipeline knows no kubeconfig. A context with the cluster's name is that cluster's, and kubectl refuses if there is none. */
export const targetNamed = (cluster: string): CommandTarget => ({ context: cluster });

const flagsOf = (values: Record<string, string | readonly string[] | undefined>): string[] =>
  Object.entries(values).flatMap(([flag, value]) =>
    [value ?? []].flat().flatMap((each) => (each === '' ? [] : `--${flag}=${each}`)),
  );

/** A copied command would otherwise act on the current context's cluster and as its user, whatever was scanned. */
export const clusterFlagsOf = ({ kubeconfig, context, as, asGroup }: KubeconfigChoice): string[] =>
  flagsOf({ kubeconfig, context, as, 'as-group': asGroup });

/** A command of kubectl or everynode, ready to be copied. */
export const clusterCommand = (words: readonly string[], choice: KubeconfigChoice): string =>
  shellCommand([...words, ...clusterFlagsOf(choice)]);

const helmFlagsOf = ({ kubeconfig, context, as, asGroup }: KubeconfigChoice): string[] =>
  flagsOf({ kubeconfig, 'kube-context': context, 'kube-as-user': as, 'kube-as-group': asGroup });

const settingsFlagsOf = ({ config, noConfig }: CommandTarget) => (noConfig ? ['--no-config'] : flagsOf({ config }));

/** With these, `scan` and `explain` judge the same input in the same way. */
export const scanFlagsOf = ({ filename, namespace, now, ...rest }: CommandTarget): string[] => [
  ...clusterFlagsOf(rest),
  ...flagsOf({ filename, namespace }),
  ...settingsFlagsOf(rest),
  ...flagsOf({ now: now === undefined ? now : timestamp(now) }),
];

function flagsFor([program, subcommand]: readonly string[], target: CommandTarget): string[] {
  const cluster = target.filename ? { context: UNKNOWN_CONTEXT } : target;
  if (program === 'kubectl') return clusterFlagsOf(cluster);
  if (program === 'helm') return helmFlagsOf(cluster);
  if (program !== 'everynode') return [];
  if (subcommand === 'scan' || subcommand === 'explain') return scanFlagsOf(target);
  // It only prints, and reaches no cluster.
  if (subcommand === 'manifests') return flagsOf({ config: target.config });
  return [...clusterFlagsOf(cluster), ...settingsFlagsOf(target)];
}

/** The command with the target's flags, in its own program's spelling. Pinning it again changes nothing. */
export function pinCommand(command: string, target: CommandTarget): string {
  const words = wordsOfCommand(command);
  const missing = flagsFor(words, target).filter((flag) => !words.includes(flag));
  return shellCommand(words.toSpliced(words.includes('--') ? words.indexOf('--') : words.length, 0, ...missing));
}

interface Advised {
  nextStep?: { advice: string; command?: string };
}

/** A finding, or anything else with a next step, whose command is pinned. */
export function withPinnedCommand<Subject extends Advised>(subject: Subject, target: CommandTarget): Subject {
  const step = subject.nextStep;
  return step?.command ? { ...subject, nextStep: { ...step, command: pinCommand(step.command, target) } } : subject;
}
