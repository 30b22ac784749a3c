import { expect, test } from '@jest/globals';
import { isSettling } from '../../lib/coverage/fault.ts';
import { NOW } from './builders.ts';
import {
  condition,
  counting,
  daemonSet,
  deleted,
  EVERYTHING,
  faultsIn,
  lostNode,
  node,
  pod,
  refusal,
  requiredOn,
  revision,
  SURGE,
  taint,
  unboundPod,
  unreadyPod,
  waiting,
  workload,
} from './objects.ts';

// Public failures of DaemonSet coverage, each rebuilt from the objects that its thread describes. A bare number is an
// issue of kubernetes/kubernetes. The answers are model-labelled.

const COMPUTE_TYPE = 'eks.amazonaws.com/compute-type';
const everywhere = daemonSet({ template: { tolerations: EVERYTHING } });
const notReady = (age) => condition('Ready', 'False', age, { reason: 'KubeletNotReady' });
const tainted = (key, fields = {}) => node('a', { taints: [taint(key)], ...fields });
const using = (resources) => ({ containers: [{ name: 'main', resources }] });
const cpu = (amount) => using({ requests: { cpu: amount } });
const port80 = { containers: [{ name: 'main', ports: [{ hostPort: 80 }] }] };
const refusedBy = (reason) => `0/1 nodes are available: 1 ${reason}.`;
const NO_CPU = refusedBy('Insufficient cpu');
const NO_PORT = refusedBy("node(s) didn't have free ports for the requested pod ports");
const crowdedOut = (fields = {}) => unboundPod('a', { spec: cpu('200m'), message: NO_CPU, ...fields });
const ended = (reason, fields = {}) => unreadyPod('a', { status: { phase: 'Failed', reason }, ...fields });
const avoiding = (value) => {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: COMPUTE_TYPE, operator: 'NotIn', values: [value] }] }];
  return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
};
const midRollout = [revision('old', 1, 600), revision('new', 2), node('b'), pod('b', { hash: 'old' })];

const reports = [
  {
    story: 'a create timed out (72155)',
    objects: [daemonSet(), node(), refusal('the server was unable to return a response in the time allotted')],
    findings: ['missing/create-refused'],
    says: /Create no pod by hand/,
  },
  {
    story: 'the controller awaits a deletion for ever (95432)',
    objects: [daemonSet({ status: counting(1, 0, 0) }), node()],
    findings: ['missing/controller-stale'],
    says: /annotate daemonset\/agent node\/a/,
  },
  {
    story: 'a pod was first seen terminating (136932)',
    objects: [daemonSet({ status: counting(2, 1, 1) }), node(), node('b'), pod('b')],
    findings: ['missing/controller-stale'],
    says: /once/,
  },
  {
    story: 'a dead webhook blocks the CNI (amazon-vpc-cni-k8s 1278)',
    objects: [
      everywhere,
      tainted('node.kubernetes.io/not-ready', { ready: notReady(60) }),
      refusal('failed calling webhook "policy": no endpoints available for service'),
    ],
    findings: ['missing/create-refused'],
    says: /exempt this namespace.*delete none/,
  },
  {
    story: 'a quota refuses critical priority (cilium 13852)',
    objects: [daemonSet(), node(), refusal('insufficient quota to match these scopes')],
    findings: ['missing/create-refused'],
    says: /ResourceQuota/,
  },
  {
    story: 'status reads 0 of 0 while creates fail (100683)',
    objects: [daemonSet({ status: {} }), node(), refusal('forbidden')],
    findings: ['missing/create-refused'],
  },
  {
    story: 'a chart leaves out Auto Mode nodes that need it (eks-charts 1358)',
    objects: [
      daemonSet({ template: avoiding('auto'), annotations: requiredOn('efa') }),
      node('a', { labels: { [COMPUTE_TYPE]: 'auto', efa: '' } }),
      node('b', { labels: { [COMPUTE_TYPE]: 'auto' } }),
    ],
    findings: ['excluded/selector'],
    says: /NotIn \[auto\].*may be deliberate/,
  },
  {
    story: 'a changed label removed the daemon (129196)',
    objects: [daemonSet({ template: { nodeSelector: { cni: 'cilium' } }, annotations: requiredOn('') }), node()],
    findings: ['excluded/selector'],
    says: /which other DaemonSets/,
  },
  {
    story: 'a busy node stays tainted for disruption (karpenter 2704)',
    objects: [daemonSet(), tainted('karpenter.sh/disrupted'), workload()],
    findings: ['excluded/lingering-taint'],
    says: /ns\/web.*Leave the taint/,
  },
  {
    story: 'a race left a startup taint (containers-roadmap 2470)',
    objects: [daemonSet(), tainted('efs.csi.aws.com/agent-not-ready', { age: 20 })],
    findings: ['excluded/lingering-taint'],
    says: /EFS CSI driver/,
  },
  {
    story: 'a running node got a startup taint (cilium 17103)',
    objects: [daemonSet(), tainted('node.cilium.io/agent-not-ready')],
    findings: ['excluded/lingering-taint'],
    says: /Cilium.*restarted/,
  },
  {
    story: 'a new DaemonSet meets a full node (karpenter 731)',
    objects: [daemonSet(), node(), workload('a', { spec: cpu('1900m') }), crowdedOut()],
    findings: ['unscheduled/no-room'],
  },
  {
    story: 'workloads won the race for a new node (karpenter-provider-aws 9269)',
    objects: [daemonSet(), node('a', { age: 2 }), workload('a', { spec: cpu('2'), age: 2 }), crowdedOut({ age: 2 })],
    findings: ['unscheduled/no-room'],
  },
  {
    story: 'no pod slot is left (140984)',
    objects: [
      daemonSet(),
      node('a', { allocatable: { pods: '1' } }),
      workload(),
      unboundPod('a', { message: refusedBy('Too many pods') }),
    ],
    findings: ['unscheduled/no-room'],
    says: /pod slots/,
  },
  {
    story: 'the CNI waits for a victim that needs it (amazon-vpc-cni-k8s 2331)',
    objects: [
      daemonSet(),
      node(),
      workload('a', { spec: cpu('2'), metadata: deleted(30) }),
      crowdedOut({ status: { nominatedNodeName: 'a' } }),
    ],
    findings: ['unscheduled/no-room'],
    says: /Evict nothing/,
  },
  {
    story: 'a surge needs the old pod’s port (106417)',
    objects: [
      daemonSet({ spec: SURGE }),
      node(),
      pod('a', { name: 'old', hash: 'old', spec: port80 }),
      unboundPod('a', { spec: port80, message: NO_PORT }),
    ],
    findings: ['unscheduled/port-conflict'],
    says: /still serves/,
  },
  {
    story: 'admission added a selector (61886)',
    objects: [
      daemonSet(),
      node(),
      unboundPod('a', {
        spec: { nodeSelector: { team: 'x' } },
        message: refusedBy("node(s) didn't match Pod's node affinity/selector"),
      }),
    ],
    findings: ['unscheduled/impossible'],
  },
  {
    story: 'only the pod has requests (karpenter-provider-aws 1573)',
    objects: [
      daemonSet({ template: using({ limits: { cpu: '1' } }) }),
      node(),
      workload('a', { spec: cpu('1500m') }),
      crowdedOut({ spec: using({ limits: { cpu: '1' }, requests: { cpu: '1' } }) }),
    ],
    findings: ['unscheduled/no-room'],
  },
  {
    story: 'the scheduler’s queue starves the CNI (71466)',
    objects: [
      everywhere,
      tainted('node.kubernetes.io/not-ready', { ready: notReady(60) }),
      unboundPod('a', { spec: { tolerations: EVERYTHING } }),
    ],
    findings: ['unscheduled/scheduler-silent'],
  },
  {
    story: 'a pod for a missing node crashes the scheduler (124930)',
    objects: [daemonSet(), node(), unboundPod(), unboundPod('gone')],
    findings: ['unscheduled/scheduler-silent', 'stranded/node-gone'],
  },
  {
    story: 'a pod is aimed at Fargate (amazon-cloudwatch-agent-operator 183)',
    objects: [
      everywhere,
      tainted(COMPUTE_TYPE, { labels: { [COMPUTE_TYPE]: 'fargate' }, allocatable: { pods: '1' } }),
      workload(),
      unboundPod('a', { spec: { tolerations: EVERYTHING }, message: refusedBy('Too many pods') }),
    ],
    findings: ['unscheduled/impossible'],
  },
  {
    story: 'a Linux daemon landed on Windows (94366)',
    objects: [
      daemonSet(),
      node('a', { labels: { 'kubernetes.io/os': 'windows' } }),
      unreadyPod('a', { container: waiting('ImagePullBackOff') }),
    ],
    findings: ['unready/image-pull'],
    says: /patch.*"kubernetes.io\/os":"linux"/,
  },
  {
    story: 'a driver crashes outside AWS (aws-ebs-csi-driver 647)',
    objects: [daemonSet(), node(), unreadyPod('a', { container: waiting('CrashLoopBackOff') }), node('b'), pod('b')],
    findings: ['unready/crash-loop'],
    says: /class of node/,
  },
  {
    story: 'disk pressure rejects the pod (124388)',
    objects: [daemonSet(), tainted('node.kubernetes.io/disk-pressure'), ended('Evicted')],
    findings: ['unready/terminated'],
    says: /Evicted.*back-off/,
  },
  {
    story: 'a pod is Completed after a reboot (117018)',
    objects: [daemonSet(), node(), unreadyPod('a', { status: { phase: 'Succeeded' } })],
    findings: ['unready/terminated'],
  },
  {
    story: 'the kubelet rejected a pod whose labels match (112333)',
    objects: [
      daemonSet({ template: { nodeSelector: { pool: 'web' } } }),
      node('a', { labels: { pool: 'web' } }),
      ended('NodeAffinity'),
    ],
    findings: ['unready/terminated'],
    says: /NodeAffinity/,
  },
  {
    story: 'the node has no IP address left (amazon-vpc-cni-k8s 890)',
    objects: [
      daemonSet(),
      node(),
      unreadyPod('a', { container: waiting('ContainerCreating'), status: { phase: 'Pending' } }),
    ],
    findings: ['unready/not-ready'],
    says: /IP addresses/,
  },
  {
    story: 'readiness is wrong in both directions (82346, 135205)',
    objects: [
      daemonSet(),
      node(),
      pod('a', { status: { conditions: [condition('Ready', 'False'), condition('ContainersReady', 'True')] } }),
      lostNode('b'),
      pod('b'),
    ],
    findings: ['unready/not-ready', 'stranded/node-lost'],
    says: /Restart the kubelet/,
  },
  {
    story: 'a dead node stalls the rollout (73011)',
    objects: [everywhere, ...midRollout, lostNode(), pod('a', { hash: 'old', metadata: deleted(50) })],
    findings: ['stranded/node-lost', 'rollout-stalled/lost-node'],
    says: /new version broke the node/,
  },
  {
    story: 'an unbound pod outlives its node (71349)',
    objects: [daemonSet(), crowdedOut()],
    findings: ['stranded/node-gone'],
  },
  {
    story: 'a new machine took an old name, and is starting (karpenter-provider-aws 2734)',
    objects: [daemonSet(), node('a', { ready: condition('Ready', 'True', 1) }), unreadyPod('a', { minutes: 60 })],
    findings: [],
  },
  {
    story: 'the Node of a live machine was deleted (115761)',
    objects: [daemonSet(), pod()],
    findings: ['stranded/node-gone'],
    says: /restart its kubelet/,
  },
  {
    story: 'a failover doubled a pod (54096)',
    objects: [daemonSet(), node(), pod(), pod('a', { name: 'second', age: 10 })],
    findings: ['duplicate/controller-stale'],
  },
  {
    story: 'the misscheduled count is stale (132459)',
    objects: [daemonSet({ status: counting(1, 1, 1, 1) }), node(), pod()],
    findings: ['status-drift/controller-stale'],
    says: /Delete no pod/,
  },
  {
    story: 'a node is tainted for scale-down (kube-state-metrics 745)',
    objects: [daemonSet({ status: counting(1, 1, 1) }), tainted('ToBeDeletedByClusterAutoscaler'), pod(), workload()],
    findings: [],
  },
  {
    story: 'pods churn on a node that is shutting down (karpenter 2009)',
    objects: [
      everywhere,
      tainted('karpenter.sh/disrupted', { ready: notReady(2) }),
      ended('NodeShutdown', { age: 0.5, minutes: 0.5 }),
    ],
    findings: [],
  },
  {
    story: 'a taint brings the desired count to zero (gpu-operator 1368)',
    objects: [
      daemonSet({ annotations: requiredOn('gpu'), status: counting(0, 0, 0) }),
      tainted('dedicated', { labels: { gpu: 'yes' } }),
    ],
    findings: ['excluded/taint'],
  },
  {
    story: 'an add-on took the ingress’s port (containers-roadmap 2356)',
    objects: [
      daemonSet(),
      node(),
      workload('a', { spec: port80 }),
      unboundPod('a', { spec: port80, message: NO_PORT }),
    ],
    findings: ['unscheduled/port-conflict'],
    says: /Do not raise/,
  },
  {
    story: 'a repair loop keeps replacing a sound pod (cilium 6839)',
    objects: [daemonSet(), node(), pod('a', { age: 0.5 })],
    findings: [],
  },
  {
    story: 'edits of the template break pod after pod (123232)',
    objects: [
      daemonSet(),
      ...midRollout,
      node(),
      unreadyPod('a', { age: 50, minutes: 50, container: waiting('ErrImagePull') }),
    ],
    findings: ['unready/image-pull', 'rollout-stalled/new-pods-unready'],
    says: /before editing the template/,
  },
];

test.each(reports)('$story', ({ objects, findings, says = /(?:)/ }) => {
  const found = faultsIn(objects).filter((fault) => !isSettling(fault, NOW));

  expect(found.map(({ rule, cause }) => `${rule}/${cause}`).sort()).toEqual(findings.toSorted());
  const words = found.flatMap(({ summary, evidence, nextStep }) => [
    summary,
    ...evidence,
    nextStep.advice,
    ...(nextStep.command ?? []),
  ]);
  expect(words.join(' ')).toMatch(says);
  expect(words.join(' ')).not.toMatch(/undefined|kubectl taint|rollout restart/);
});
