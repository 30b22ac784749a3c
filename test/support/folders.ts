import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from '@jest/globals';

/** Gives a function that writes files into a fresh folder, and returns that folder. */
export function useFolders() {
  const root = mkdtempSync(join(tmpdir(), 'everynode-files-'));
  afterAll(() => rmSync(root, { recursive: true }));
  const folderWith = (files: Record<string, string | Buffer>) => {
    const folder = mkdtempSync(join(root, 'dump-'));
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
    }
    return folder;
  };
  return { folderWith, fileWith: (content: string | Buffer) => join(folderWith({ dump: content }), 'dump') };
}
