import { onPod } from '../next-steps.ts';
import { containerEvidence, eventEvidence, eventsAbout, nameOf, type Symptoms, type UnreadyCause } from './symptoms.ts';

const IMAGE_REASON = /Image|^RegistryUnavailable$|^SignatureValidationFailed$/;
const CONFIG_REASON = /^CreateContainer(Config)?Error$/;

/** Pull errors that retrying does not fix. The first that matches decides. */
const ADVICE_BY_REFUSAL: readonly (readonly [RegExp, string])[] = [
  [
    /no match for platform|no matching manifest/,
    "Publish the image for this node's platform, or keep the DaemonSet off it.",
  ],
  [
    /unauthorized|denied|forbidden|authorization failed/i,
    "Check the image's name, and give the pod or the node a login that may pull it.",
  ],
  [/not found|manifest unknown|InvalidImageName/, "Correct the image's name or tag, or publish the image."],
  [/ErrImageNeverPull/, 'Put the image on the node, or change the imagePullPolicy Never.'],
  [/SignatureValidationFailed/, "Sign the image as the node's policy requires."],
];
const OTHER_ADVICE =
  "Check that the image exists for this node's platform, and that the node can reach the registry and log in.";

export function imagePull({ pod, containers, events }: Symptoms): UnreadyCause | undefined {
  const container = containers.find(({ reason = '' }) => IMAGE_REASON.test(reason));
  if (!container) return undefined;
  // During the back-off, the status of an older kubelet leaves out the registry's answer.
  const failure = eventsAbout(container, events).find(({ message }) => message.startsWith('Failed to pull image'));
  const evidence = [...eventEvidence(failure), ...containerEvidence(container)];
  const said = [container.reason, container.message, failure?.message].join(' ').replaceAll(container.image, '');
  const advice = ADVICE_BY_REFUSAL.find(([pattern]) => pattern.test(said))?.[1];
  return {
    cause: 'image-pull',
    container,
    // The kubelet alternates between these two.
    reason: container.reason === 'ErrImagePull' ? 'ImagePullBackOff' : container.reason,
    summary: `cannot pull ${container.image}`,
    evidence,
    nextStep: { advice: advice ?? OTHER_ADVICE, command: onPod('describe', pod) },
    whyNoRestart: advice && 'a new pod would be refused the same image',
  };
}

export function configError({ pod, containers }: Symptoms): UnreadyCause | undefined {
  const container = containers.find(({ reason = '' }) => CONFIG_REASON.test(reason));
  if (!container) return undefined;
  return {
    cause: 'config-error',
    container,
    reason: container.reason,
    summary: `cannot create its ${nameOf(container)}`,
    evidence: containerEvidence(container),
    nextStep: {
      advice: 'Supply or correct what the message names. The kubelet keeps trying, so the pod needs no restart.',
      command: onPod('describe', pod),
    },
    whyNoRestart: 'a new pod would lack the same configuration',
  };
}
