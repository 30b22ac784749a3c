import { expect, test } from '@jest/globals';
import { resourcesOf } from '../lab/aws/template.ts';
import { LAB_SLACK } from '../lab/slack/index.ts';
import { propertiesOf, templateOf } from './synthesize.ts';

// What their roles may do is in access.test.ts.

const withButtons = { slack: LAB_SLACK };

test.each([
  ['no Slack', {}, [], []],
  ['messages only', { slack: { ...LAB_SLACK, approvals: undefined } }, ['Notify'], []],
  ['buttons', withButtons, ['Notify', 'Approvals'], ['Approvals']],
])('with %s, the stack has only the functions and the URL that it needs', (_, kind, functions, urls) => {
  const ours = (type) => resourcesOf(templateOf(kind), type).flatMap(([id]) => id.match(/Notify|Approvals/) ?? []);

  expect(ours('AWS::Lambda::Function')).toEqual(functions);
  expect(ours('AWS::Lambda::Url')).toEqual(urls);
});

test('the public may invoke a function through that URL, and in no other way', () => {
  expect(propertiesOf(templateOf(withButtons), 'AWS::Lambda::Permission')).toMatchObject([
    { Action: 'lambda:InvokeFunctionUrl', FunctionUrlAuthType: 'NONE' },
    { Action: 'lambda:InvokeFunction', InvokedViaFunctionUrl: true },
  ]);
});
