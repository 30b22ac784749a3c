import { shellCommand, wordsOfCommand } from '../base/shell.ts';
import { marks } from '../coverage/marks.ts';
import { pinCommand, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import type { Finding } from './finding.ts';

/** A finding in three lines. Its other evidence and its advice are left to `explain`. */
export interface Brief {
  what: string;
  why?: string;
  /** Safe to run without having read the advice, quoted for a POSIX shell, and pinned to the target. */
  command: string;
}

/** Kubernetes wraps its messages in these. The last is a toleration to copy, which belongs with the advice. */
const PADDING = [
  /rpc error: code = \w+ desc = /g,
  /\(combined from similar events\): /,
  /Error creating: (pods "[^"]*" is forbidden: )?/,
  /Failed to create pod sandbox: /,
  / for sandbox \\?"\w+\\?"/g,
  / This would admit it: \{.*/,
];

const LONGEST_WHY = 180;
const KEPT_AT_START = 70;

/** Cuts from the middle, since a chain of wrapped errors ends with its cause. */
function shortened(evidence: string): string {
  const text = PADDING.reduce((rest, padding) => rest.replace(padding, ''), evidence).replace(/\s+/g, ' ');
  if (text.length <= LONGEST_WHY) return text;
  const start = text.slice(0, KEPT_AT_START).replace(/ \S*$/, '');
  const end = text.slice(start.length + ' … '.length - LONGEST_WHY).replace(/^\S* /, '');
  return `${start} … ${end}`.toWellFormed();
}

/**
 * Reads, nudges and the way back from a bad revision need no advice. Any other change is right only in some cases, which
 * the advice names. `describe` mostly shows what the evidence was taken from, so `explain` says more.
 */
function standsAlone(command: string): boolean {
  const [program, ...words] = wordsOfCommand(command);
  const [verb = '', ...rest] = words[0] === '-n' ? words.slice(2) : words;
  if (program === 'helm') return verb === 'history';
  if (program !== 'kubectl') return false;
  if (verb === 'annotate') return rest.some((word) => word.startsWith(`${marks.nudged}=`));
  return ['get', 'logs'].includes(verb) || (verb === 'rollout' && rest[0] === 'undo');
}

function commandOf({ rule, daemonSet, node, nextStep }: Finding): string {
  const own = nextStep?.command;
  // The nudge for a misscheduled pod deletes it, so its advice must be read first.
  if (own !== undefined && rule !== 'misscheduled' && standsAlone(own)) return own;
  // `explain` is about a DaemonSet, so the advice on a node's own finding is in the full scan.
  if (daemonSet === null) return 'everynode scan --verbose';
  return shellCommand(['everynode', 'explain', daemonSet, ...(node === null ? [] : [node])]);
}

export function briefOf(finding: Finding, target: CommandTarget): Brief {
  const [decisive] = finding.evidence;
  return {
    what: finding.summary,
    why: decisive && shortened(decisive),
    command: pinCommand(commandOf(finding), target),
  };
}
