// An autoscaler, a webhook or a LimitRange can change a pod as it is created. The template is then the wrong place to look.

import { parseQuantity } from '../fit/quantity.ts';
import type { ContainerProblem, TemplateContainer } from '../model.ts';
import { onPod } from '../next-steps.ts';
import { isOfCurrentTemplate } from '../predicates.ts';
import type { NextStep } from '../rule.ts';
import { nameOf, type Symptoms, type UnreadyCause } from './symptoms.ts';

interface Difference {
  evidence: string;
  nextStep: NextStep;
}

const NAMES_THE_CHANGER = "The pod's annotations often name it.";

const injected = (container: ContainerProblem, { pod }: Symptoms): Difference => ({
  evidence: `The template has no ${nameOf(container)}, so a webhook added it.`,
  nextStep: {
    advice: `Correct ${nameOf(container)} in the configuration of the webhook that injects it, or exempt this daemon there. ${NAMES_THE_CHANGER}`,
    command: onPod('describe', pod),
  },
});

function otherLimit(container: ContainerProblem, wanted: TemplateContainer, { pod }: Symptoms): Difference | undefined {
  const { memoryLimit } = container;
  if (memoryLimit === undefined || parseQuantity(memoryLimit) === parseQuantity(wanted.memoryLimit ?? ''))
    return undefined;
  const evidence = `The pod's limit of ${memoryLimit} differs from its template, whose memory limit is ${wanted.memoryLimit ?? 'not set'}.`;
  const nextStep =
    wanted.memoryLimit === undefined
      ? {
          advice: `A LimitRange or a webhook gave ${nameOf(container)} its limit of ${memoryLimit}. Raise it there, or find out why the daemon needs more.`,
          command: ['kubectl', '-n', pod.namespace, 'describe', 'limitranges'],
        }
      : {
          advice: `An autoscaler or a webhook changed the memory limit of ${nameOf(container)} from ${wanted.memoryLimit} to ${memoryLimit}, and would override the template again. ${NAMES_THE_CHANGER} Raise the limit there: for a VerticalPodAutoscaler, by minAllowed.`,
          command: onPod('describe', pod),
        };
  return { evidence, nextStep };
}

function otherImage(container: ContainerProblem, wanted: TemplateContainer, { pod }: Symptoms): Difference | undefined {
  // Once a container has run, its status has the runtime's name for the image, which may be any of its names.
  const hasRun = container.restarts > 0 || container.lastExit !== undefined;
  if (hasRun || wanted.image === undefined || container.image === wanted.image) return undefined;
  return {
    evidence: `The pod differs from its template, whose image is ${wanted.image}.`,
    nextStep: {
      advice: `A webhook changed the image to ${container.image}. Make that one available to the node, or correct the webhook's rule. ${NAMES_THE_CHANGER}`,
      command: onPod('describe', pod),
    },
  };
}

function differenceBehind({ cause, reason, container }: UnreadyCause, symptoms: Symptoms): Difference | undefined {
  const { pod, daemonSet } = symptoms;
  const { containers } = daemonSet.template;
  // A dump that was trimmed by hand may list no containers.
  if (!container || containers.length === 0 || !isOfCurrentTemplate(pod, daemonSet)) return undefined;
  const wanted = containers.find(({ name }) => name === container.name);
  if (!wanted) return injected(container, symptoms);
  if (reason === 'OOMKilled') return otherLimit(container, wanted, symptoms);
  return cause === 'image-pull' ? otherImage(container, wanted, symptoms) : undefined;
}

/** Where what fails is not what the template asks for, says so, and sends the reader to whatever changed it. */
export function withAdmission(unreadyCause: UnreadyCause, symptoms: Symptoms): UnreadyCause {
  const difference = differenceBehind(unreadyCause, symptoms);
  if (!difference) return unreadyCause;
  const evidence = [difference.evidence, ...unreadyCause.evidence];
  return { ...unreadyCause, evidence, nextStep: difference.nextStep, differsFromTemplate: true };
}
