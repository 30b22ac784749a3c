// An old Node must be able to read this file and launch.cjs, so neither uses recent syntax.
const { engines } = require('../package.json');

const needed = Number(/\d+/.exec(engines.node)[0]);

/** Why this Node will not do, if it will not. */
exports.tooOld =
  parseInt(process.versions.node, 10) < needed
    ? `everynode needs Node.js ${needed} or later, and ${process.execPath} is ${process.version}. Get a newer one from https://nodejs.org.`
    : undefined;
