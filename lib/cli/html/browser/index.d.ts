export function start(): void;
