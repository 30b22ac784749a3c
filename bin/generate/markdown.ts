export const code = (text: string): string => `\`${text}\``;

/** Plain text, as a help text or a description is. Spans of code stay as they are. */
export const escaped = (text: string): string =>
  text.replace(/`[^`]*`|([*<[\\])/g, (match, special?: string) => (special ? `\\${special}` : match));

export const list = (items: string[]): string => items.map((item) => `- ${item}`).join('\n');

/** Leaves out the blocks that are empty. */
export const paragraphs = (...blocks: (string | false | undefined)[]): string => blocks.filter(Boolean).join('\n\n');

export const generatedFrom = (source: string): string => `<!-- Generated from ${source} by \`npm run schema\`. -->`;
