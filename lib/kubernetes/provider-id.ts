/** From `aws:///ZONE/i-…`, `aws:////i-…` or a bare ID. Fargate's, and other clouds', name no instance. */
export const instanceIdOf = (providerId: string | undefined): string | undefined =>
  /^(?:aws:\/\/\/.*\/)?(i-[0-9a-f]{8,17})$/.exec(providerId ?? '')?.[1];
