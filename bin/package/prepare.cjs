// npm runs this to pack a checkout or to install from a git URL, with whichever Node the user has.
const { spawnSync } = require('node:child_process');
const { existsSync } = require('node:fs');
const { tooOld } = require('../node-version.cjs');

const { INIT_CWD, npm_command: command, npm_config_global: isGlobal } = process.env;

// npm also runs it after fetching a checkout's own dependencies, and a checkout runs from source.
if (['install', 'ci'].includes(command) && INIT_CWD === process.cwd() && !isGlobal) process.exit(0);

const [program, ...args] =
  tooOld || !existsSync('node_modules/esbuild') ? ['bin/with-tools', '--', 'node'] : [process.execPath];
process.exit(spawnSync(program, [...args, 'bin/package/build.ts'], { stdio: 'inherit' }).status === 0 ? 0 : 1);
