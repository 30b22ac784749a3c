import { expect, test } from '@jest/globals';
import { columns } from '../../lib/cli/columns.ts';

test('columns align by what is seen, not by colour or by a last cell that runs on', () => {
  const paint = (text, tone) => (tone ? `<${text}>` : text);

  expect(
    columns(
      [
        [{ text: 'a', tone: 'good' }, 'b', 'c'],
        ['long', 'runs on'],
      ],
      paint,
    ),
  ).toEqual(['<a>     b  c', 'long  runs on']);
});
