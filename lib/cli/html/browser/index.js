// The page's script is the source text of these functions, which is what lets it survive bundling. So these modules
// may hold nothing but exported function declarations. They are JavaScript, checked by the tsconfig.json beside them,
// to keep the DOM's globals out of the rest of the program.

export * from './details.js';
export * from './dom.js';
export * from './grid.js';
export * from './start.js';
