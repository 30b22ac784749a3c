import type { Argument, Command, Option } from 'commander';
import { code, escaped, generatedFrom, list, paragraphs } from './markdown.ts';

const commandsUnder = (parent: Command): Command[] =>
  parent.commands.flatMap((command) => [command, ...commandsUnder(command)]);

/** Without the program's own name. */
const nameOf = (command: Command): string =>
  command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

const linkTo = (command: Command) => `[${nameOf(command)}](#${nameOf(command).replaceAll(' ', '-')})`;

function sentence(description: string, subject: string): string {
  if (!description.trim()) throw new Error(`${subject} has no description`);
  return `${escaped(description).replace(/^[a-z]/, (first) => first.toUpperCase())}.`;
}

function meaningOf(input: Argument | Option, subject: string): string {
  const fallback = input.defaultValueDescription ?? [input.defaultValue as unknown].flat().join(', ');
  const choices = input.argChoices?.map((choice) => `${code(choice)}${choice === fallback ? ' (default)' : ''}`);
  const meaning = sentence(input.description, subject);
  if (choices) return `${meaning.slice(0, -1)}: ${choices.join(', ')}.`;
  return fallback ? `${meaning} Default: ${code(fallback)}.` : meaning;
}

function entryOf(command: Command, name: string, term: string, input: Argument | Option) {
  return { name: code(name), text: `${code(term)}: ${meaningOf(input, `${nameOf(command)} ${term}`)}` };
}

const entriesOf = (command: Command) => [
  ...command.registeredArguments.map((argument) => entryOf(command, argument.name(), argument.name(), argument)),
  ...command.options
    .filter(({ hidden }) => !hidden)
    .map((option) => entryOf(command, option.long ?? option.flags, option.flags, option)),
];

/** An entry that an earlier command has, word for word, is only named, with a link to that command. */
function section(command: Command, earlier: Command[]): string {
  const name = nameOf(command);
  const byFirstUse = Map.groupBy(entriesOf(command), ({ text }) =>
    earlier.find((other) => entriesOf(other).some((entry) => entry.text === text)),
  );
  const shared = [...byFirstUse].flatMap(([other, entries]) =>
    other ? [`As for ${linkTo(other)}: ${entries.map((entry) => entry.name).join(', ')}.`] : [],
  );
  const usage = command.usage().replace('[options]', '').trim();
  return paragraphs(
    `## ${name}`,
    usage && code(`everynode ${name} ${usage}`),
    sentence(command.description(), name),
    list(byFirstUse.get(undefined)?.map(({ text }) => text) ?? []),
    shared.join(' '),
  );
}

export function commandsPage(program: Command): string {
  const commands = commandsUnder(program);
  return `# Commands

${generatedFrom('lib/cli and bin/generate/commands-page.ts')}

${commands.map(linkTo).join(', ')}

The exit status is 0 if the work is done and no finding is above \`info\`, 1 if there are findings or the work did not
complete, and 2 for bad input or no access.

Results go to standard output, and progress and errors to standard error. Only a terminal gets colour; \`NO_COLOR\` turns
it off and \`FORCE_COLOR\` on. A duration is written as \`30s\`, \`1h30m\` or \`7d\`.

${commands.map((command, index) => section(command, commands.slice(0, index))).join('\n\n')}
`;
}
