import { resolved } from './intrinsics.ts';
import { resourcesOf, type Template } from './template.ts';

/** One action on one resource, with the values of the condition keys. */
export interface Call {
  action: string;
  resource: string;
  context: Record<string, string[]>;
}

/** What a statement says of one action on one resource. */
export interface Grant {
  effect: 'Allow' | 'Deny';
  action: string;
  resource: string;
  conditions: Record<string, Record<string, string | string[]>>;
}

/** All that the stack's policies say of a role or a user, given by its logical ID. */
export function grantsOf(template: Template, principal: string): Grant[] {
  const attached = resourcesOf(template, 'AWS::IAM::Policy')
    .map(([, policy]) => policy)
    .filter(({ Roles = [], Users = [] }) => [...Roles, ...Users].some(({ Ref }) => Ref === principal));
  const inline = template.Resources[principal]!.Properties?.Policies ?? [];
  return [...attached, ...inline]
    .flatMap(({ PolicyDocument }) => resolved(PolicyDocument, template).Statement)
    .flatMap(({ Effect: effect, Action, Resource, Condition: conditions = {} }) =>
      [Action]
        .flat()
        .flatMap((action) => [Resource].flat().map((resource) => ({ effect, action, resource, conditions }))),
    );
}

function matches(pattern: string, text: string): boolean {
  const parts = [...pattern].map((each) => ({ '*': '.*', '?': '.' })[each] ?? RegExp.escape(each));
  return new RegExp(`^${parts.join('')}$`).test(text);
}

const OPERATORS: Record<string, (given: string[], allowed: string[]) => boolean> = {
  StringEquals: (given, allowed) => given.length === 1 && allowed.includes(given[0]!),
  'ForAnyValue:StringEquals': (given, allowed) => given.some((value) => allowed.includes(value)),
  // IAM lets a call without the key pass. Here that would only hide a key that the lab failed to read.
  'ForAllValues:StringEquals': (given, allowed) => given.length > 0 && given.every((value) => allowed.includes(value)),
};

const applies = ({ action, resource, conditions }: Grant, call: Call): boolean =>
  matches(action, call.action) &&
  matches(resource, call.resource) &&
  Object.entries(conditions).every(([operator, keys]) =>
    Object.entries(keys).every(([key, allowed]) => {
      const holds = OPERATORS[operator];
      if (!holds) throw new Error(`the lab does not know the operator ${operator}`);
      return holds(call.context[key] ?? [], [allowed].flat());
    }),
  );

export function isAllowed(grants: Grant[], call: Call): boolean {
  const effects = grants.filter((grant) => applies(grant, call)).map(({ effect }) => effect);
  return effects.includes('Allow') && !effects.includes('Deny');
}
