import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { ConsoleReporter } from '../../../lib/cli/drain/report.ts';
import { LiveLine } from '../../../lib/cli/progress.ts';

let screen;
beforeEach(() => {
  screen = [''];
  jest.replaceProperty(process, 'env', { TERM: 'xterm' });
  for (const method of ['log', 'error'])
    jest.spyOn(console, method).mockImplementation((line) => screen.push(`${screen.pop()}${line}`, ''));
});
afterEach(() => jest.restoreAllMocks());

function reporterOn(isTTY) {
  const write = (text) => screen.push(`${screen.pop()}${text}`.split('\r\x1b[K').at(-1));
  return new ConsoleReporter(false, new LiveLine({ isTTY, columns: 70, write }));
}

test('a terminal shows each wait as text on one line that fits, and keeps only steps and results', () => {
  const report = reporterOn(true);
  report.progress('a: cordoned');
  report.live('a', `waiting for ${'x'.repeat(100)}`);
  report.live('b', 'waiting for \x1b[2Jy');
  expect(screen).toEqual(['a: cordoned', `a: waiting for ${'x'.repeat(17)}… | b: waiting for \\u001b[2Jy`]);

  report.result('a is drained.');
  report.live('a');
  report.live('b');
  expect(screen).toEqual(['a: cordoned', 'a is drained.', '']);
});

test("nothing is drawn on a pipe, nor while the operator's command has the terminal", async () => {
  reporterOn(false).live('a', 'waiting');
  expect(screen).toEqual(['']);

  const report = reporterOn(true);
  report.live('a', 'waiting');
  await report.yieldingTo(async () => {
    report.live('a', 'still waiting');
    expect(screen).toEqual(['']);
  });
  report.live('a', 'still waiting');
  expect(screen).toEqual(['a: still waiting']);
});
