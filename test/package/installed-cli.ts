import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Metafile } from 'esbuild';
import { run } from '../support/run.ts';
import { install, tarball } from './sources.ts';

const isLibrary = (file: string) => file.includes('node_modules/');

/** Packs and installs the CLI in this folder, and keeps track of the commands and chunks that have been run. */
export async function installCli(folder: string) {
  const [checkout, project, loadsFile] = ['checkout', 'project', 'loads.txt'].map((name) => join(folder, name));
  await install(await tarball(checkout), project);

  const { inputs, outputs }: Metafile = JSON.parse(readFileSync(join(checkout, 'dist/cli.meta.json'), 'utf8'));
  const lazyImports = Object.entries(inputs)
    .flatMap(([file, { imports }]) => (isLibrary(file) ? [] : imports))
    .flatMap(({ kind, path }) => (kind === 'dynamic-import' ? path : []));
  const chunks = Object.entries(outputs).map(([file, { entryPoint }]) => ({ name: basename(file), entryPoint }));
  const commandsRun: string[][] = [];

  function commandLine(args: string[]) {
    commandsRun.push(args);
    const recorder = ['--import', join(import.meta.dirname, 'record-loads.ts')];
    const program = join(project, 'node_modules/.bin/everynode');
    return ['env', `LOADS_FILE=${loadsFile}`, process.execPath, ...recorder, program, ...args];
  }

  return {
    commandLine,
    commandsRun,
    /** Where npm has put the package's programs. */
    bin: join(project, 'node_modules/.bin'),
    run: (args: string[], options = {}) => run(commandLine(args), { cwd: project, ...options }),
    chunkFiles: chunks.map(({ name }) => join(project, 'node_modules/everynode/dist/cli', name)),
    /** The source files that our own code loads with `import()`, and whether a command has done so. */
    lazyModules() {
      const loads = readFileSync(loadsFile, 'utf8');
      return chunks
        .filter(({ entryPoint }) => lazyImports.includes(entryPoint))
        .map(({ name, entryPoint }) => ({ file: entryPoint, loaded: loads.includes(`/${name}\n`) }));
    },
  };
}
