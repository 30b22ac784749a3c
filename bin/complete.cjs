#!/usr/bin/env node
// Installed as kubectl_complete-everynode, which kubectl runs to complete `kubectl everynode`.
process.argv.splice(2, 0, '__complete');
require('./launch.cjs');
