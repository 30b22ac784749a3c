import { expect, test } from '@jest/globals';
import { plain } from '../../lib/cli/colour.ts';
import { fittedColumns, wrapped } from '../../lib/cli/wrap.ts';

test('text breaks only at spaces, and its colours take no room', () => {
  const paint = (text, tone) => (tone && text ? `<${text}>` : text);
  const cells = [{ text: 'one two three', tone: 'faint' }, ' kube-system/cni@worker-1 x'];

  expect(wrapped(cells, { paint, width: 9 })).toEqual([
    '<one two>',
    '    <three>',
    '    kube-system/cni@worker-1',
    '    x',
  ]);
});

test.each([
  { width: 20, lines: ['ID  CHANGE', 'a   delete this pod'] },
  { width: 14, lines: ['ID', 'a', '  delete this', '    pod'] },
])('a table fits $width columns', ({ width, lines }) => {
  expect(fittedColumns(['ID', 'CHANGE'], [['a', 'delete this pod']], { paint: plain, width })).toEqual(lines);
});
