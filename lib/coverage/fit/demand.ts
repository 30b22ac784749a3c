/** Exact amounts by the name of the resource: millicores of cpu, and whole units of everything else. */
export type Resources = Readonly<Partial<Record<string, bigint>>>;

/** What a pod takes of a node. */
export interface Demand {
  requests: Resources;
}
