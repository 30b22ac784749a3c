#!/usr/bin/env node
// The installed CLI. A checkout runs everynode.ts instead.
const { tooOld } = require('./node-version.cjs');

if (tooOld) {
  console.error(tooOld);
  process.exitCode = 2;
} else {
  void import('../dist/cli/everynode.js');
}
