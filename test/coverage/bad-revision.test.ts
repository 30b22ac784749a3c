import { describe, expect, test } from '@jest/globals';
import { findingOf } from '../../lib/findings/finding.ts';
import {
  ago,
  crashing,
  CREATING,
  daemonSet,
  event,
  node,
  pod,
  revision,
  unreadyPod,
  waiting,
} from '../builders/objects.ts';
import { faultsIn, viewOf } from './verdicts.ts';

describe('a bad revision', () => {
  const of = (hash, number, image, secret) => {
    const containers = [{ name: 'main', image, args: [`--key=${secret}`], env: [{ name: 'TOKEN', value: secret }] }];
    return { ...revision(hash, number), data: { spec: { template: { spec: { containers } } } } };
  };
  const annotations = { 'meta.helm.sh/release-name': 'logs', 'meta.helm.sh/release-namespace': 'ns' };
  const objects = [
    ...[daemonSet({ annotations }), node('a'), node('b'), unreadyPod('a'), pod('b', { hash: 'old' })],
    ...[of('old', 1, 'app:1', 'hunter1'), of('new', 2, 'app:2', 'hunter2')],
  ];

  test('shows what changed and the way back, and no value that may be a secret', () => {
    const [fault] = faultsIn(objects);

    expect(fault.evidence[0]).toBe(
      'No pod of revision 2 serves. Revision 1 still serves on 1 node. Changed since then: containers[main].image from app:1 to app:2; containers[main].args differs; containers[main].env[TOKEN].value differs.',
    );
    expect(fault.nextStep.advice).toContain('the Helm release ns/logs');
    expect(fault.nextStep.advice).toContain(
      '{spec: {template: {spec: {containers: [{name: main, image: "app:1", args:',
    );
    expect(fault.whyNoRestart).toMatch(/revision 2/);
    expect(JSON.stringify([findingOf(fault, []), viewOf(objects).revisions])).not.toContain('hunter');
  });

  const between = (before, after) =>
    [
      ['old', 1, before],
      ['new', 2, after],
    ].map(([hash, number, spec]) => ({ ...revision(hash, number), data: { spec: { template: { spec } } } }));
  const main = (fields) => ({ containers: [{ name: 'main', ...fields }] });
  const volume = (fields) => ({ volumes: [{ name: 'data', ...fields }] });
  const fleet = [daemonSet({ annotations }), node('a'), node('b'), pod('b', { hash: 'old' })];

  test.each([
    [
      main({}),
      main({ livenessProbe: { httpGet: { port: 80 }, periodSeconds: 10 } }),
      '{containers: [{name: main, livenessProbe: null}]}',
    ],
    [
      volume({ emptyDir: {} }),
      volume({ hostPath: { path: '/a' } }),
      '{volumes: [{name: data, emptyDir: {}, hostPath: null}]}',
    ],
  ])('is undone by YAML that leaves no half of a field: %#', (before, after, yaml) => {
    const [{ nextStep }] = faultsIn([...fleet, unreadyPod('a'), ...between(before, after)]);

    expect(nextStep.advice).toContain(`{spec: {template: {spec: ${yaml}}}}`);
  });

  const IMAGES = [main({ image: 'app:1' }), main({ image: 'app:2' })];
  const VOLUMES = ['tls', 'tsl'].map((secretName) => volume({ secret: { secretName } }));
  const unmounted = [unreadyPod('a', CREATING), event('FailedMount', 'secret "tls" not found')];
  const unpulled = [unreadyPod('a', { container: waiting('ImagePullBackOff') })];
  const crashingOn = (name, hash) => unreadyPod(name, { hash, container: crashing() });
  const oldCrash = [crashingOn('a', 'new'), node('c'), crashingOn('c', 'old')];
  const manyOld = Array.from({ length: 30 }, (_, at) => [node(`n${at}`), pod(`n${at}`, { hash: 'old' })]).flat();

  test.each([
    ['a missing Secret after a change of volumes', unmounted, VOLUMES, true],
    ['a missing Secret after a change of image', unmounted, IMAGES, false],
    ['a failed pull after a change of image', unpulled, IMAGES, true],
    ['a failed pull after a change of volumes', unpulled, VOLUMES, false],
    ['a crash that half of the old pods have too', oldCrash, IMAGES, false],
    ['a crash that one old pod of many has too', [...oldCrash, ...manyOld], IMAGES, true],
  ])('%s is put down to it, or not', (_story, failing, [before, after], isBlamed) => {
    const fault = faultsIn([...fleet, ...failing, ...between(before, after)]).find(({ nodeName }) => nodeName === 'a');

    expect(fault.nextStep.command[0] === 'helm').toBe(isBlamed);
  });

  const flux = (group) => ({
    [`${group}.toolkit.fluxcd.io/name`]: 'logs',
    [`${group}.toolkit.fluxcd.io/namespace`]: 'flux',
  });

  test.each([
    [
      'the Argo CD application logs',
      { annotations: { ...annotations, 'argocd.argoproj.io/tracking-id': 'logs:apps/DaemonSet:ns/agent' } },
    ],
    ['the Argo CD application logs', { labels: { 'argocd.argoproj.io/instance': 'logs' } }],
    ['the Flux HelmRelease flux/logs', { annotations, labels: flux('helm') }],
    ['the Flux Kustomization flux/logs', { labels: flux('kustomize') }],
    ['its EKS add-on', { labels: { 'app.kubernetes.io/managed-by': 'EKS' } }],
    ['its EKS add-on', { metadata: { managedFields: [{ manager: 'eks', operation: 'Apply' }] } }],
    [undefined, { metadata: { managedFields: [{ manager: 'eks', operation: 'Update' }] } }],
  ])('is to be reverted in %s, and by kubectl only if it has no owner', (owner, fields) => {
    const [{ nextStep }] = faultsIn([daemonSet(fields), ...objects.slice(1)]);

    expect(/^Revert the change in (.+?), so that/.exec(nextStep.advice)?.[1]).toBe(owner);
    expect(nextStep.command?.join(' ')).toBe(
      owner ? undefined : 'kubectl -n ns rollout undo daemonset/agent --to-revision=1',
    );
  });

  test('of a Helm release gets no rollback without a number, which a second run would undo', () => {
    const bad = of('new', 2, 'app:2', 'hunter2');
    const metadata = { ...bad.metadata, creationTimestamp: ago(20) };
    const [{ nextStep }] = faultsIn([...objects.slice(0, -1), { ...bad, metadata }]);

    expect(nextStep.command.join(' ')).toBe('helm -n ns history logs');
    expect(nextStep.advice).toContain('giving helm rollback the number of the last good revision');
  });

  test('is none if it serves elsewhere', () => {
    expect(faultsIn([...objects, node('c'), pod('c')])[0].evidence.join()).not.toContain('revision');
  });
});
