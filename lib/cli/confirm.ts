import { createInterface } from 'node:readline';
import { printable } from '../base/printable.ts';

/** Asks on stderr. Anything but yes is no, and so is the end of the input. */
export class Confirmer {
  readonly #agreed: boolean;
  #lines: AsyncIterator<string> | undefined;

  constructor(agreedBeforehand: boolean) {
    this.#agreed = agreedBeforehand;
  }

  async agrees(question: string): Promise<boolean> {
    if (this.#agreed) return true;
    process.stderr.write(`${printable(question)} [y/N] `);
    // One reader for all questions, or answers that were piped in together would be lost after the first.
    this.#lines ??= createInterface({ input: process.stdin })[Symbol.asyncIterator]();
    const line = await this.#lines.next();
    if (line.done) process.stderr.write('no answer; pass --yes to agree beforehand\n');
    return !line.done && /^\s*y(es)?\s*$/i.test(line.value);
  }

  close(): void {
    if (this.#lines) process.stdin.destroy();
  }
}

/** For a command that asks nothing afterwards: it closes standard input. */
export async function agreesToAll(questions: readonly string[], agreedBeforehand: boolean): Promise<boolean> {
  const confirmer = new Confirmer(agreedBeforehand);
  try {
    for (const question of questions) if (!(await confirmer.agrees(question))) return false;
    return true;
  } finally {
    confirmer.close();
  }
}

/** For a secret: a terminal does not show what is typed. The end of the input is an empty answer. */
export async function askUnseen(question: string): Promise<string> {
  const reader = createInterface({ input: process.stdin, terminal: process.stdin.isTTY });
  process.stderr.write(`${printable(question)} `);
  const line = await reader[Symbol.asyncIterator]().next();
  reader.close();
  process.stderr.write('\n');
  return line.done ? '' : line.value.trim();
}
