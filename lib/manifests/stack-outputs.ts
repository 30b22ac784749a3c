import * as z from 'zod';

export const stackOutputsSchema = z.object({
  version: z.literal(1),
  region: z.string(),
  /** Absent outside EKS, unless the settings name one. */
  forwarderImage: z.string().optional(),
  /** An ARN. Absent where the forwarder has an access key instead. */
  forwarderRole: z.string().optional(),
  /** The IAM user whose access key that is. */
  forwarderUser: z.string().optional(),
  /** ARNs, which on EKS have an access entry each. */
  functionRoles: z.object({ evaluate: z.string(), remediate: z.string() }),
  /** Of the manifests that the deployed settings call for. */
  fingerprint: z.string(),
});

/** What a deployed stack says of itself. */
export type StackOutputs = z.infer<typeof stackOutputsSchema>;

/** What the manifests need and only the stack knows. */
export type StackFacts = Pick<StackOutputs, 'region' | 'forwarderImage' | 'forwarderRole'>;

const STAMPS = [
  { field: 'fingerprint', annotation: 'everynode/fingerprint', what: 'other settings or another version of everynode' },
  { field: 'forwarderImage', annotation: 'everynode/forwarder-image', what: 'another image of the forwarder' },
  { field: 'forwarderRole', annotation: 'everynode/forwarder-role', what: 'another role for the forwarder' },
] as const;

type Stamped = Pick<StackOutputs, (typeof STAMPS)[number]['field']>;

/** Annotations for our Namespace that say what the manifests were made for. */
export const stampOf = (outputs: Stamped): Record<string, string> =>
  Object.fromEntries(STAMPS.map(({ field, annotation }) => [annotation, outputs[field] ?? 'none']));

/** Why the installed manifests do not match the stack, given the annotations of our Namespace. Empty if they do. */
export function mismatchesOf(outputs: Stamped, installed: Record<string, string> = {}): string[] {
  const wanted = stampOf(outputs);
  return STAMPS.filter(({ annotation }) => installed[annotation] !== wanted[annotation]).map(
    ({ what }) => `the installed manifests were made for ${what}`,
  );
}
