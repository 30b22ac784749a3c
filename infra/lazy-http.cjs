// Stands for node:http in the bundles. An ES import of it reads every export, and reading `WebSocket` makes Node compile
// its own copy of undici, at each start and for nothing. From a CommonJS module only what is used is read.
module.exports = process.getBuiltinModule('node:http');
