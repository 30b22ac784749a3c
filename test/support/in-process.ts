import { Readable } from 'node:stream';
import { format } from 'node:util';
import { jest } from '@jest/globals';
import pLimit from 'p-limit';
import { run } from '../../lib/cli/program.ts';
import { SEALED, WITHOUT_SETTINGS } from './run.ts';

async function runCaptured(args: string[], env: object, input: string | Buffer, cwd: string) {
  const output = { stdout: '', stderr: '' };
  const capture = (stream: keyof typeof output, method: 'log' | 'error') => [
    jest.spyOn(process[stream], 'write').mockImplementation((text) => ((output[stream] += text), true)),
    jest.spyOn(console, method).mockImplementation((...parts) => void (output[stream] += `${format(...parts)}\n`)),
  ];
  const stdin = Readable.from([Buffer.from(input)], { objectMode: false });
  const spies = [
    jest.spyOn(process, 'stdin', 'get').mockReturnValue(stdin),
    ...capture('stdout', 'log'),
    ...capture('stderr', 'error'),
  ];
  const environment = jest.replaceProperty(process, 'env', { ...SEALED, ...env });
  const before = process.cwd();
  process.chdir(cwd);
  try {
    return { status: await run(args), ...output };
  } finally {
    process.chdir(before);
    environment.restore();
    for (const spy of spies) spy.mockRestore();
  }
}

// The environment, the folder and the streams belong to the whole process.
const oneAtATime = pLimit(1);

/** Like `everynode` in run.ts, without the second that a process takes to start. */
export const everynodeInProcess = (
  args: string[],
  { env = {}, input = '' as string | Buffer, cwd = WITHOUT_SETTINGS } = {},
) => oneAtATime(runCaptured, args, env, input, cwd);
