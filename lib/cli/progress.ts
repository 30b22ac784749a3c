import { printable } from '../base/printable.ts';
import { SECOND_MS } from '../base/time.ts';

export type Terminal = Pick<NodeJS.WriteStream, 'isTTY' | 'write'> & { columns?: number };

const QUIET_MS = SECOND_MS;
const REDRAW_MS = 200;
const CLEAR_LINE = '\r\u001b[K';
const DEFAULT_COLUMNS = 80;
const LEAST_SHARE = 30;
const GAP = ' | ';

const cut = (text: string, width: number) => (text.length > width ? `${text.slice(0, width - 1)}…` : text);

export const progress = (text: string): void => console.error(printable(text));

/** The last line of a terminal, for what is true only now. Anywhere else it shows nothing. */
export class LiveLine {
  readonly #terminal: Terminal | undefined;
  #shown = '';

  constructor(terminal: Terminal = process.stderr) {
    this.#terminal = terminal.isTTY && process.env.TERM !== 'dumb' ? terminal : undefined;
  }

  /** The parts share the width, since a line that has wrapped cannot be cleared. */
  show(...parts: string[]): void {
    // A terminal that was never given a size reports 0.
    const { columns = 0 } = this.#terminal ?? {};
    const width = (columns > 0 ? columns : DEFAULT_COLUMNS) - 1;
    const share = Math.max(LEAST_SHARE, Math.floor((width + GAP.length) / parts.length) - GAP.length);
    const text = cut(parts.map((part) => cut(printable(part), share)).join(GAP), width);
    if (text !== this.#shown) this.#terminal?.write(`${CLEAR_LINE}${text}`);
    this.#shown = text;
  }

  clear(): void {
    this.show();
  }
}

/** Counts the objects of a long read on one line of a terminal, and clears that line afterwards. */
export async function withProgress<Result>(
  read: (onProgress: (objects: number) => void) => Promise<Result>,
  terminal: Terminal = process.stderr,
): Promise<Result> {
  const line = new LiveLine(terminal);
  let dueAt = Date.now() + QUIET_MS;
  // Drawn only when objects arrive, never by a timer, which would overwrite a credential plugin's prompt.
  const draw = (objects: number) => {
    if (Date.now() < dueAt) return;
    dueAt = Date.now() + REDRAW_MS;
    line.show(`Reading: ${objects.toLocaleString('en-US')} objects`);
  };
  try {
    return await read(draw);
  } finally {
    line.clear();
  }
}
