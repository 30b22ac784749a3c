export const drainSettings = {};
