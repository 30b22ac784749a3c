export const slackSettings = {};
