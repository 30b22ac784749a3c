export const deploySettings = {};
