import { expect, test } from '@jest/globals';
import { shortId } from '../lab/aws/intrinsics.ts';
import { grantsOf } from '../lab/aws/policies.ts';
import { resourcesOf } from '../lab/aws/template.ts';
import { kinds } from './kinds.ts';
import { propertiesOf, templateOf } from './synthesize.ts';

const everything = kinds['private EKS, with everything on'];
const roleOf = ({ Role }) => Role['Fn::GetAtt'][0];
const effectsOnDeletion = (template, role) =>
  grantsOf(template, role).flatMap(({ action, effect }) => (action === 'ec2:DeleteNetworkInterface' ? effect : []));

test('only the functions that call a private address are put in the VPC, and the API server admits its callers', () => {
  const template = templateOf(everything);
  const attached = resourcesOf(template, 'AWS::Lambda::Function').filter(([, { VpcConfig }]) => VpcConfig);

  expect(attached.map(([id]) => shortId(id))).toEqual([
    'EvaluateFunction',
    'RemediateFunction',
    'PagealertmanagerFunction',
    'InstallerFunction',
  ]);
  expect(propertiesOf(template, 'AWS::EC2::SecurityGroupIngress')).toMatchObject([
    { GroupId: 'sg-of-the-cluster', SourceSecurityGroupId: '<NetworkGroup>', FromPort: 443, ToPort: 443 },
  ]);
});

test('when vpc is removed, each function may delete its interfaces until the security group has gone', () => {
  const { Resources } = templateOf(everything);
  const [[group]] = resourcesOf({ Resources }, 'AWS::EC2::SecurityGroup');
  const roles = resourcesOf({ Resources }, 'AWS::Lambda::Function')
    .filter(([, { VpcConfig }]) => JSON.stringify(VpcConfig ?? {}).includes(group))
    .map(([, lambda]) => roleOf(lambda));
  // A policy that the next template has too would be updated at once, and not deleted after the group.
  const next = templateOf({ ...everything, vpc: undefined }).Resources;
  const outliving = Object.entries(Resources).map(([id, resource]) => {
    const isKept = resource.Type !== 'AWS::IAM::Policy' || (Resources[group].DependsOn.includes(id) && !(id in next));
    return [id, isKept ? resource : { ...resource, Type: 'Gone' }];
  });

  expect(roles.length).toBeGreaterThanOrEqual(2);
  expect(roles.map((role) => effectsOnDeletion({ Resources: Object.fromEntries(outliving) }, role))).toEqual(
    roles.map(() => ['Allow', 'Deny']),
  );
});

test('when alertmanager.vpc is removed, Lambda may still delete the interfaces, and the code may not', () => {
  const template = templateOf({ alertmanager: { urls: ['http://alerts.test'] } });
  const [, pager] = resourcesOf(template, 'AWS::Lambda::Function').find(([id]) => shortId(id).includes('alertmanager'));

  expect(effectsOnDeletion(template, roleOf(pager))).toEqual(['Allow', 'Deny']);
});
