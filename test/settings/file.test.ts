import { expect, test } from '@jest/globals';
import { readSettingsFile } from '../../lib/pipeline/settings.ts';
import { useFolders } from '../support/folders.ts';

const { fileWith } = useFolders();
const TEXT = 'version: 1\ncluster: prod\n';
const WINDOWS_TEXT = `\uFEFF${TEXT.replaceAll('\n', '\r\n')}`;

test.each([
  { story: 'JSON', content: JSON.stringify({ version: 1, cluster: 'prod' }) },
  { story: 'YAML with a byte-order mark and CRLF', content: WINDOWS_TEXT },
  { story: 'UTF-16 from PowerShell', content: Buffer.from(WINDOWS_TEXT, 'utf16le') },
  { story: 'UTF-16 without a byte-order mark', content: Buffer.from(TEXT, 'utf16le') },
  { story: 'carriage returns for line ends', content: TEXT.replaceAll('\n', '\r') },
  { story: 'no-break spaces', content: TEXT.replaceAll(' ', '\u00A0') },
  { story: 'a trailing ---', content: `---\n${TEXT}---\n# the end\n` },
])('reads $story', ({ content }) => {
  expect(readSettingsFile(fileWith(content))).toEqual({ version: 1, cluster: 'prod' });
});

test('says that an empty file is empty', () => {
  expect(() => readSettingsFile(fileWith('# to do\n'))).toThrow('is empty');
});

test.each([
  { story: 'a second document', content: `${TEXT}---\nmode: fix\n`, says: 'holds 2 YAML documents' },
  { story: 'a key given twice', content: `${TEXT}cluster: test\n`, says: 'must be unique at line 3' },
  { story: 'a huge file', content: TEXT + '# more\n'.repeat(40_000), says: 'larger than the limit of 256 KiB' },
])('refuses $story', ({ content, says }) => {
  expect(() => readSettingsFile(fileWith(content))).toThrow(says);
});
