import { expect, test } from '@jest/globals';
import { Command, Option } from 'commander';
import { commandsPage } from '../../bin/generate/commands-page.ts';

function pageWith(define) {
  const program = new Command('everynode');
  define(program.command('probe').description('try it'));
  return commandsPage(program);
}

test('a definition is all that the page needs', () => {
  const page = pageWith((probe) =>
    probe
      .command('node')
      .description('try a node')
      .argument('<name>', 'its name, or *')
      .addOption(new Option('-o <a|b>', 'how to print').choices(['a', 'b']).default('a'))
      .option('--retries <count>', 'how often', Number, 0),
  );

  expect(page).toContain('[probe node](#probe-node)');
  expect(page).toContain('## probe node\n\n`everynode probe node <name>`\n\nTry a node.');
  expect(page).toContain('- `name`: Its name, or \\*.');
  expect(page).toContain('- `-o <a|b>`: How to print: `a` (default), `b`.');
  expect(page).toContain('- `--retries <count>`: How often. Default: `0`.');
});

test('an option is described once, unless its meaning differs', () => {
  const page = pageWith((probe) => {
    probe.option('--context <name>', 'the context').option('--force', 'evict anything');
    probe
      .command('end')
      .description('end it')
      .option('--context <name>', 'the context')
      .option('--force', 'do not wait');
  });

  expect(page.match(/The context\./g)).toHaveLength(1);
  expect(page).toContain('- `--force`: Do not wait.\n\nAs for [probe](#probe): `--context`.');
});

test.each([
  { subject: 'probe --fast', define: (probe) => probe.option('--fast') },
  { subject: 'probe node', define: (probe) => probe.argument('<node>') },
  { subject: 'probe all', define: (probe) => probe.command('all') },
])('$subject is refused without a description', ({ subject, define }) => {
  expect(() => pageWith(define)).toThrow(`${subject} has no description`);
});
