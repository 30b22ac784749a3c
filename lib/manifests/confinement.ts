import { NAMESPACE } from '../config/names.ts';
import type { Confinement } from '../remedies/access.ts';
import { OUR_LABELS, type Manifest } from './identity.ts';

const API_VERSION = 'admissionregistration.k8s.io/v1';

/** Admission policies that apply to one of our accounts and to nobody else. */
export const confine = (account: string, confinements: readonly Confinement[]): Manifest[] =>
  confinements.flatMap(({ apiGroup, resource, operation, expression, mayOnly }) => {
    const name = `everynode-${account}-${operation.toLowerCase()}-${resource.replace('/', '-')}`;
    const metadata = { name, labels: OUR_LABELS };
    const isAccount = `request.userInfo.username == 'system:serviceaccount:${NAMESPACE}:${account}'`;
    const rule = { apiGroups: [apiGroup], apiVersions: ['*'], resources: [resource], operations: [operation] };
    return [
      {
        apiVersion: API_VERSION,
        kind: 'ValidatingAdmissionPolicy',
        metadata,
        spec: {
          failurePolicy: 'Fail',
          matchConstraints: { resourceRules: [rule] },
          matchConditions: [{ name: 'account', expression: isAccount }],
          validations: [{ expression, reason: 'Forbidden', message: `${account} may only ${mayOnly}` }],
        },
      },
      {
        apiVersion: API_VERSION,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: { policyName: name, validationActions: ['Deny'] },
      },
    ];
  });
