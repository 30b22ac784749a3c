import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import type { Launch } from '../lab/process.ts';
import type { Workspace } from '../lab/workspace.ts';

/** Runs a line of bash on a terminal, which `script` provides, and gives what it showed. Each answer is typed at its prompt. */
export async function typeInTerminal(
  workspace: Workspace,
  line: string,
  { cwd, env }: Omit<Launch, 'command'>,
  answers: [prompt: RegExp, answer: string][],
): Promise<string> {
  const child = spawn('script', ['--quiet', '--return', '--command', line, '/dev/null'], {
    cwd,
    env: { ...workspace.env, SHELL: '/bin/bash', ...env },
  });
  workspace.onClose(() => child.kill());
  let [raw, answeredAt] = ['', 0];
  const screen = () => stripVTControlCharacters(raw);
  child.stdout.setEncoding('utf8').on('data', (text) => {
    raw += text;
    const [, answer] = answers.find(([prompt]) => prompt.test(screen().slice(answeredAt))) ?? [];
    if (answer === undefined) return;
    answeredAt = screen().length;
    child.stdin.write(`${answer}\r`);
  });
  const [status] = await once(child, 'close');
  if (status !== 0) throw new Error(`${line} ended with status ${status}:\n${screen().slice(-6000)}`);
  return screen();
}
