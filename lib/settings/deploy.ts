import * as z from 'zod';
import { STOCK_NODE_IMAGE } from '../base/names.ts';
import { matching, section } from './fields.ts';

export const ec2Id = (prefix: string): z.ZodString =>
  matching(new RegExp(`^${prefix}-[0-9a-f]{8,17}$`), `expected an ID that starts with ${prefix}-`);

const eks = section({
  name: matching(/^[0-9A-Za-z][-\w]{0,99}$/, 'expected the name of an EKS cluster, not its ARN')
    .optional()
    .describe('The name as EKS spells it, where that differs from `cluster`'),
  applyManifests: z
    .boolean()
    .default(true)
    .describe('Whether the deploy applies the manifests. If not, run `everynode install`, or use GitOps'),
  // Pod Identity's agent is a DaemonSet, so its failure would silence the part that reports such failures.
  forwarderIdentity: z.enum(['irsa', 'pod-identity']).default('irsa').describe('How the forwarder gets its IAM role'),
  createOidcProvider: z
    .boolean()
    .default(false)
    .describe("Create the cluster's IAM OIDC provider. The deploy fails if there is one"),
}).refine(({ createOidcProvider, forwarderIdentity }) => !createOidcProvider || forwarderIdentity === 'irsa', {
  path: ['createOidcProvider'],
  error: 'only irsa needs an OIDC provider',
});

const vpc = section({
  id: ec2Id('vpc').describe('The ID of the VPC'),
  subnets: z.array(ec2Id('subnet')).min(1).max(16).describe('The IDs of private subnets'),
  // A function may have five, and one is ours.
  securityGroups: z
    .array(ec2Id('sg'))
    .max(4)
    .default([])
    .describe('The IDs of further security groups for the functions'),
});

const imageName = matching(/^\w[-\w.:/@]*$/, 'expected an image such as registry.example.com/team/name:1');

const labelKey = matching(
  /^([a-z0-9][-a-z0-9.]*\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/,
  'expected the key of a label',
);
const labelValue = matching(
  /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/,
  "expected a label's value, in quotes if need be",
);

const toleration = section({
  key: labelKey.optional().describe("The taint's key. Any, if left out"),
  operator: z.enum(['Equal', 'Exists']).optional().describe('`Equal`, if left out'),
  value: labelValue.optional().describe("The taint's value, for `Equal`"),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional().describe('Any, if left out'),
  tolerationSeconds: z.int().min(0).optional().describe('How long a pod stays after a `NoExecute` taint'),
})
  .refine(({ operator, key, value }) => (operator === 'Exists' ? !value : key !== undefined), {
    error: 'expected a key, or the operator Exists without a value',
  })
  .refine(({ tolerationSeconds, effect }) => tolerationSeconds === undefined || effect === 'NoExecute', {
    error: 'tolerationSeconds needs the effect NoExecute',
  });

const forwarderFields = section({
  nodeImage: imageName
    .default(STOCK_NODE_IMAGE)
    .describe('An image with Node 24, which runs the forwarder from ConfigMaps. Name a mirror or a digest here'),
  image: imageName
    .optional()
    .describe('Your own image, in place of `nodeImage`, built from `cdk.out/everynode-CLUSTER.forwarder`'),
  architecture: z
    .enum(['amd64', 'arm64'])
    .optional()
    .describe('Run the pods only on nodes of this architecture. Set it if `image` is built for just one'),
  nodeSelector: z
    .record(labelKey, labelValue)
    .default({})
    .describe('Labels that a node must have to run the pods, beside Linux and `architecture`'),
  tolerations: z
    .array(toleration)
    .default([{ key: 'CriticalAddonsOnly', operator: 'Exists' }])
    .describe("The pods' tolerations, as in Kubernetes"),
  replicas: z.int().min(1).max(3).default(2).describe('How many pods run. Each sends every hint'),
  priorityClass: matching(/^[a-z0-9][-a-z0-9.]*$/, 'expected the name of a PriorityClass')
    .default('system-cluster-critical')
    .describe("The pods' PriorityClass. Name another if a quota keeps this one to kube-system"),
  oidcIssuer: matching(/^https:\/\/[-\w.]+(\/[-\w.~]+)*\/?$/, 'expected an https URL without a port or a query')
    .optional()
    .describe("Outside EKS, the URL of the cluster's ServiceAccount issuer"),
  region: matching(/^[a-z]+(-[a-z]+)+-\d+$/, 'expected a region such as eu-west-1')
    .optional()
    .describe("The stack's region, for `manifests --from-settings`. A deploy to another is refused"),
  roleArn: matching(
    /^arn:[-a-z]+:iam::\d{12}:role\/[-\w+=,.@]{1,64}$/,
    'expected the ARN of an IAM role without a path',
  )
    .optional()
    .describe("The ARN that the stack gives the forwarder's role when it makes it, for `manifests --from-settings`"),
});

/** Completes `nodeSelector`, so that it is all that the pods select. */
const forwarder = forwarderFields.transform((fields) => {
  const nodeSelector: Record<string, string> = {
    'kubernetes.io/os': 'linux',
    ...(fields.architecture && { 'kubernetes.io/arch': fields.architecture }),
    ...fields.nodeSelector,
  };
  return { ...fields, nodeSelector };
});

export const logDays = z
  .literal([1, 3, 5, 7, 14, 30, 60, 90, 180, 365])
  .default(30)
  .describe('How many days logs are kept');

const monitoring = section({
  topic: matching(/^arn:[-a-z]+:sns:[-a-z0-9]+:\d{12}:[-\w]+$/, 'expected the ARN of a standard SNS topic')
    .optional()
    .describe('The ARN of an SNS topic for the alarms, instead of a new one. It must let CloudWatch publish'),
  emails: z.array(z.email()).default([]).describe('Addresses to subscribe to the topic'),
  dashboard: z.boolean().default(true).describe('Whether to make the dashboard'),
  logDays,
});

export const deploySettings = {
  eks: eks.optional().describe("Give it, even as `{}`, for an EKS cluster in the stack's account and region"),
  vpc: vpc.optional().describe('Where the functions that call the API server run, if its endpoint is private'),
  forwarder: forwarder.prefault({}).describe('The Deployment that sends hints from inside the cluster'),
  monitoring: monitoring.prefault({}).describe('What watches the stack itself'),
};

export const eksNameOf = (settings: { cluster: string; eks?: { name?: string | undefined } | undefined }): string =>
  settings.eks?.name ?? settings.cluster;
