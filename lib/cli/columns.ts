import { plain, type Paint, type Tone } from './colour.ts';

export type Cell = string | { text: string; tone?: Tone };

const GUTTER = '  ';

export const headings = (...titles: string[]): Cell[] => titles.map((text) => ({ text, tone: 'faint' }));

/** One printable line for each row, with its cells aligned. A row's last cell may run on without widening its column. */
export function columns(rows: readonly (readonly Cell[])[], paint: Paint = plain): string[] {
  const table = rows.map((row) => row.map((cell) => (typeof cell === 'string' ? { text: cell } : cell)));
  const widths: number[] = [];
  for (const row of table) {
    row.slice(0, -1).forEach(({ text }, at) => (widths[at] = Math.max(widths[at] ?? 0, plain(text).length)));
  }
  const padding = (text: string, at: number) => ' '.repeat(Math.max(0, (widths[at] ?? 0) - plain(text).length));
  return table.map((row) =>
    row
      .map(({ text, tone }, at) => paint(text, tone) + padding(text, at))
      .join(GUTTER)
      .trimEnd(),
  );
}
