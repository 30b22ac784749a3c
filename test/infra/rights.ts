import { resolved, shortId } from '../lab/aws/intrinsics.ts';
import { grantsOf, type Grant } from '../lab/aws/policies.ts';
import { resourcesOf, type Template } from '../lab/aws/template.ts';

function targetOf({ resource, conditions }: Grant): string {
  const terms = Object.values(conditions).flatMap((keys) => Object.entries(keys));
  const provisos = terms.map(([key, values]) => ` if ${key} is ${[values].flat().toSorted().join('|')}`);
  return `${resource.replace(/^arn:aws:\w+:us-east-1:123456789012:/, '')}${provisos.join('')}`;
}

function linesOf(grants: Grant[]): string[] {
  const serviceOf = ({ effect, action }: Grant) => `${effect === 'Deny' ? 'never ' : ''}${action.split(':')[0]}`;
  return [...Map.groupBy(grants, (grant) => `${serviceOf(grant)}:% on ${targetOf(grant)}`)].map(([line, alike]) =>
    line.replace('%', [...new Set(alike.map(({ action }) => action.split(':')[1]))].sort().join()),
  );
}

/** Every role and user, with its rights in lines such as `sqs:GetQueueUrl,SendMessage on everynode-prod_jobs`. */
export function rightsIn(template: Template): Record<string, Set<string>> {
  const principals = [...resourcesOf(template, 'AWS::IAM::Role'), ...resourcesOf(template, 'AWS::IAM::User')];
  return Object.fromEntries(
    principals.map(([id, { ManagedPolicyArns = [] } = {}]) => {
      const managed = resolved(ManagedPolicyArns, template).map((arn: string) => arn.split('/').at(-1));
      return [shortId(id), new Set([...managed, ...linesOf(grantsOf(template, id))])];
    }),
  );
}
