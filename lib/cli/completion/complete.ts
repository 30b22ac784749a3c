// Answers `everynode __complete WORD…` in cobra's protocol, which kubectl expects of a plugin. The last word is the one
// being typed. Everything comes from the commands' definitions, so a new command or flag needs nothing here.

import type { Argument, Command, Option } from 'commander';
import { printable } from '../../base/printable.ts';
import type { KubeconfigChoice } from '../../kubernetes/kubeconfig.ts';
import { exit } from '../exit.ts';
import { namesOf, type NameKind } from './names.ts';

type Candidate = [word: string, description?: string];
type Answer = Candidate[] | 'files';

const DIRECTIVES = { files: ':0', noFiles: ':4' };

/** By the placeholder in a definition, as in `--config <file>`, or else by the flag's name. */
const KINDS: Record<string, NameKind | 'files' | undefined> = {
  file: 'files',
  path: 'files',
  node: 'nodes',
  nodes: 'nodes',
  daemonset: 'daemonSets',
  'namespace/daemonset': 'daemonSets',
  'namespace/name': 'daemonSets',
  '--node': 'nodes',
  '--context': 'contexts',
  '--contexts': 'contexts',
  '--namespace': 'namespaces',
};

const placeholderOf = ({ flags }: Option) => /[<[](.*?)(\.\.\.)?[>\]]/.exec(flags)?.[1] ?? '';

const kindOf = (input: Option | Argument) =>
  'flags' in input ? (KINDS[placeholderOf(input)] ?? KINDS[input.long ?? '']) : KINDS[input.name()];

/** `--name=value` and `-nvalue` hold their own value. */
function splitFlag(word: string): [flag: string, value?: string] {
  const [, flag, value] = /^(--[^=]+)=(.*)$/s.exec(word) ?? /^(-[^-])=?(.+)$/s.exec(word) ?? [];
  return flag === undefined ? [word] : [flag, value];
}

const optionOf = ({ options }: Command, flag: string) =>
  options.find(({ long, short }) => [long, short].includes(flag));

interface Typed {
  values: Map<string, string>;
  operands: string[];
  /** The option whose value comes next. */
  awaiting?: Option;
}

function read(command: Command, words: readonly string[]): Typed {
  const typed: Typed = { values: new Map(), operands: [] };
  for (const word of words) {
    const { awaiting } = typed;
    const isFlag = /^-./.test(word);
    if (awaiting && !(isFlag && awaiting.variadic)) {
      typed.values.set(awaiting.name(), word);
      if (!awaiting.variadic) typed.awaiting = undefined;
    } else if (isFlag) {
      const [flag, value] = splitFlag(word);
      const option = optionOf(command, flag);
      if (option && value !== undefined) typed.values.set(option.name(), value);
      typed.awaiting = option?.required && value === undefined ? option : undefined;
    } else {
      typed.operands.push(word);
    }
  }
  return typed;
}

async function valuesOf(command: Command, input: Option | Argument | undefined, { values }: Typed): Promise<Answer> {
  if (input?.argChoices) return input.argChoices.map((choice) => [choice]);
  const kind = input && kindOf(input);
  if (kind === undefined || kind === 'files') return kind ?? [];
  // The current context may not be the cluster of a dump or a stack.
  if (!optionOf(command, '--context') || values.has('dump')) return [];
  if (values.has('filename') && !optionOf(command, '--dump')) return [];
  const choice: KubeconfigChoice = {
    kubeconfig: values.get('kubeconfig'),
    context: values.get('context'),
    as: values.get('as'),
  };
  // A completion has nowhere to show an error.
  return (await namesOf(kind, choice).catch(() => [])).map((name) => [name]);
}

const flagsOf = (command: Command): Candidate[] =>
  command
    .createHelp()
    .visibleOptions(command)
    .flatMap(({ long, description }) => (long ? [[long, description]] : []));

const startingWith = (start: string, answer: Answer): Answer =>
  answer === 'files' ? answer : answer.filter(([word]) => word.startsWith(start));

async function answerFor(command: Command, words: readonly string[], current: string): Promise<Answer> {
  if (command.commands.length > 0) {
    const [name, ...rest] = words;
    const chosen = command.commands.find((each) => each.name() === name);
    if (chosen) return answerFor(chosen, rest, current);
    if (name !== undefined && name !== 'help') return [];
    const commands = command.commands.map((each): Candidate => [each.name(), each.description()]);
    return startingWith(current, current.startsWith('-') ? flagsOf(command) : commands);
  }

  const typed = read(command, words);
  const { awaiting, operands } = typed;
  if (current.startsWith('-') && (!awaiting || awaiting.variadic)) {
    const [flag, value] = splitFlag(current);
    if (value === undefined || !flag.startsWith('--')) return startingWith(current, flagsOf(command));
    return startingWith(value, await valuesOf(command, optionOf(command, flag), typed));
  }
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
  return startingWith(current, await valuesOf(command, awaiting ?? argument, typed));
}

export async function complete(program: Command, words: readonly string[]): Promise<number> {
  const answer = await answerFor(program, words.slice(0, -1), words.at(-1) ?? '');
  const lines =
    answer === 'files' ? [] : answer.map((candidate) => candidate.map((text = '') => printable(text)).join('\t'));
  console.log([...lines, answer === 'files' ? DIRECTIVES.files : DIRECTIVES.noFiles].join('\n'));
  return exit.clean;
}
