export const hookSettings = {};
