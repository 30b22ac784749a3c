import type { Fault } from '../../coverage/fault.ts';
import { draftOf, refusalsOf } from '../../remedies/path/decide.ts';
import { operatorHints, rungsFor } from '../../remedies/path/ladder.ts';
import type { RemedyPorts, Ticket } from '../../remedies/path/ports.ts';
import { nameOf, propose, type Rung } from '../../remedies/path/proposal.ts';
import type { Situation } from '../../remedies/remedy.ts';
import type { Paint } from '../colour.ts';

async function describeRung(rung: Rung, ticket: Ticket, situation: Situation, ports: RemedyPorts): Promise<string[]> {
  const proposal = await propose(rung, situation, ports);
  if (proposal.kind === 'objection') return [`not ${nameOf(rung)}: ${proposal.because}`];

  const draft = draftOf(proposal, { ticket, situation, history: [], neighbours: [] }, ports);
  return [
    `${draft.remedies.join(' and ')}: ${draft.changes.join('; ')}`,
    ...(proposal.impact === 'nudge' ? [] : [`  risk: ${draft.risk}`]),
    ...(await refusalsOf(draft, situation, ports)).map(({ guard, because }) => `  refused (${guard}): ${because}`),
  ];
}

const headline = ({ id, rule, cause, severity, summary }: Fault, paint: Paint) =>
  `${paint(id, 'strong')}  ${paint(`${rule}/${cause}`, severity)}  ${paint(summary)}`;

/** A finding's whole ladder, as things stand now. */
export async function preview(
  ticket: Ticket,
  situation: Situation,
  ports: RemedyPorts,
  paint: Paint,
): Promise<string[]> {
  const { fault } = situation;
  const rungs = await Promise.all(
    rungsFor(situation, 'cure', ports).map((rung) => describeRung(rung, ticket, situation, ports)),
  );
  const steps = [...rungs.flat(), ...operatorHints(situation, ports)];
  const lines = steps.length > 0 ? steps : [`no remedy applies. ${fault.nextStep?.advice ?? ''}`];
  return [headline(fault, paint), ...lines.map((line) => `  ${paint(line)}`)];
}
