import { join } from 'node:path';
import type { Workspace } from '../../lab/workspace.ts';
import { ROOT } from '../../support/run.ts';

let building: Promise<unknown> | undefined;

/** Builds the package once, and gives the folder. What is measured is what people install. */
export async function built(workspace: Workspace): Promise<string> {
  await (building ??= workspace.output({ command: [process.execPath, 'bin/package/build.ts'], cwd: ROOT }));
  return join(ROOT, 'dist');
}

export async function builtCli(workspace: Workspace): Promise<string[]> {
  await built(workspace);
  return [process.execPath, join(ROOT, 'bin/launch.cjs')];
}
