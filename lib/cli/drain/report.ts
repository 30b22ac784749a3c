import { printable } from '../../base/printable.ts';
import type { DrainReporter } from '../../drain/local/step-report.ts';
import { LiveLine, progress } from '../progress.ts';

/** Results go to stdout and progress to stderr, where a terminal also keeps the current waits on its last line. */
export class ConsoleReporter implements DrainReporter {
  readonly isVerbose: boolean;
  readonly #line: LiveLine;
  readonly #waits = new Map<string, string>();
  #commands = 0;

  constructor(isVerbose: boolean, line = new LiveLine()) {
    this.isVerbose = isVerbose;
    this.#line = line;
  }

  progress(text: string): void {
    this.#line.clear();
    progress(text);
  }

  result(text: string): void {
    this.#line.clear();
    console.log(printable(text));
  }

  live(task: string, text?: string): void {
    if (text === undefined) this.#waits.delete(task);
    else this.#waits.set(task, `${task}: ${text}`);
    if (this.#commands === 0 && this.#waits.size > 0) this.#line.show(...this.#waits.values());
    else this.#line.clear();
  }

  /** The operator's command shares the terminal, and a redraw for another node would erase its prompt. */
  async yieldingTo<Result>(command: () => Promise<Result>): Promise<Result> {
    this.#commands++;
    this.#line.clear();
    try {
      return await command();
    } finally {
      this.#commands--;
    }
  }
}
