const quoted = (word: string) =>
  /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** A command that a POSIX shell splits into exactly these words, whatever they hold. */
export const shellCommand = (words: readonly string[]): string => words.map(quoted).join(' ');

/** The words that `shellCommand` was given. */
export const wordsOfCommand = (command: string): string[] =>
  (command.match(/(?:'[^']*'|\\'|[^ '\\])+/g) ?? []).map((word) => word.replace(/'([^']*)'|\\(')/g, '$1$2'));
