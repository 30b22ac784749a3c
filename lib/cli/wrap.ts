import { paintFor, plain, type Paint } from './colour.ts';
import { columns, type Cell } from './columns.ts';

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

/** If the table is too wide, the last cell of each row goes beneath it, and that column has no heading. */
export function fittedColumns(head: readonly Cell[], rows: readonly (readonly Cell[])[], screen: Screen): string[] {
  const table = [head, ...rows];
  if (columns(table).every(({ length }) => length <= screen.width)) return columns(table, screen.paint);
  const shortRows = table.map((row) => row.slice(0, -1));
  return columns(shortRows, screen.paint).flatMap((line, at) =>
    at === 0 ? line : [line, ...wrapped(table[at]?.slice(-1) ?? [], screen, '  ')],
  );
}
