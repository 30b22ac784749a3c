import type { Button, KnownBlock } from '@slack/web-api';
import { timestamp } from '../../base/time.ts';
import { whyClosed, type Approval } from '../../safety/approvals.ts';
import { command, inFull, note, paragraph, plain } from './blocks.ts';
import type { SlackContext } from './thread.ts';

const LARGEST_LABEL = 30;
const LARGEST_CONFIRMATION = 300;
const LARGEST_REQUEST = 2500;

export const isPending = (approval: Approval, now: number): boolean =>
  approval.state === 'pending' && whyClosed(approval, now) === undefined;

export const howToListRequests = (cluster: string): KnownBlock[] => command(`everynode findings --cluster ${cluster}`);

function buttonsFor({ id, change }: Approval, cluster: string): KnownBlock {
  const label = (text: string) => plain(text, LARGEST_LABEL);
  const button = { type: 'button', value: `${cluster} ${id}` } as const;
  const confirm = {
    title: label('Approve this change?'),
    text: plain(`In ${cluster}: ${change}`, LARGEST_CONFIRMATION),
    confirm: label('Approve'),
    deny: label('Cancel'),
  };
  const elements: Button[] = [
    { ...button, action_id: 'approve', text: label('Approve'), style: 'primary', confirm },
    { ...button, action_id: 'deny', text: label('Deny'), style: 'danger' },
  ];
  return { type: 'actions', block_id: `request ${id}`, elements };
}

/** The exact change, its risk, and a way to answer while an answer is wanted. */
export function requestBlocks(approval: Approval, context: SlackContext): KnownBlock[] {
  const { settings, slack, address, now } = context;
  const { cluster } = settings;
  const { id, change, risk, expiresAt, decidedBy = 'someone' } = approval;
  const closed = whyClosed(approval, now());
  if (closed !== undefined) return [paragraph(`Request closed: ${change}`, `Because ${closed}.`)];
  if (approval.state === 'approved') {
    return [
      paragraph(`Approved by ${decidedBy}: ${change}`, approval.note && `Not done yet, because ${approval.note}.`),
    ];
  }

  const lines = [`Approval needed: ${change}`, `Risk: ${risk}`];
  const terms = note(`Request ${id}`, `expires at ${timestamp(expiresAt)}`);
  const whole = inFull(lines, LARGEST_REQUEST);
  // Nobody should approve what they could not read to the end.
  if (!whole)
    return [paragraph(...lines, 'This is too long for Slack. To read it:'), ...howToListRequests(cluster), terms];
  const answer = slack.approvals
    ? [buttonsFor(approval, address ?? cluster)]
    : command(`everynode approve ${id} --cluster ${cluster}`);
  return [whole, ...answer, terms];
}
