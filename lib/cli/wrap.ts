import { paintFor, plain, type Paint } from './colour.ts';
import type { Cell } from './columns.ts';

export interface Screen {
  paint: Paint;
  /** In columns. */
  width: number;
}

export const screenOf = (stream: NodeJS.WriteStream, pipedWidth = Infinity): Screen => ({
  paint: paintFor(stream),
  // A pipe has no columns, and a terminal that was never sized has 0.
  width: stream.columns || pipedWidth,
});

const HANGING_INDENT = '    ';

/** Printable lines that fit the screen. They break only at spaces, so that an ID can always be copied whole. */
export function wrapped(cells: readonly Cell[], { paint, width }: Screen, indent = ''): string[] {
  const lines: string[] = [];
  let [line, used] = [indent, indent.length];
  for (const cell of cells) {
    const { text, tone } = typeof cell === 'string' ? { text: cell, tone: undefined } : cell;
    let run = '';
    for (const word of plain(text).split(/(?= )/)) {
      if (word.startsWith(' ') && word !== ' ' && used + word.length > width) {
        lines.push((line + paint(run, tone)).trimEnd());
        [line, run, used] = [HANGING_INDENT, word.slice(1), HANGING_INDENT.length + word.length - 1];
      } else {
        run += word;
        used += word.length;
      }
    }
    line += paint(run, tone);
  }
  return [...lines, line];
}
