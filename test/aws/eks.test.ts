import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { eksCredentials } from '../../lib/aws/eks.ts';
import { ScriptedServer } from '../support/scripted-server.ts';

let eks;
beforeAll(async () => {
  eks = await ScriptedServer.start();
});
afterAll(() => eks.close());

async function credentialsOf(cluster) {
  const credentials = { accessKeyId: 'AKIDEXAMPLE', secretAccessKey: 'secret', sessionToken: 'a+b/c=' };
  const asking = eksCredentials('Prod_EU', { endpoint: eks.url, region: 'eu-west-1', credentials });
  (await eks.next('GET /clusters/Prod_EU')).answer({ cluster });
  return asking;
}

test('the endpoint and the authority come from EKS, and the token is made without a call', async () => {
  const cluster = { endpoint: 'https://prod.example', certificateAuthority: { data: btoa('the authority') } };

  const { token, ...server } = await credentialsOf(cluster);
  const url = new URL(Buffer.from((await token()).replace('k8s-aws-v1.', ''), 'base64url').toString());

  expect(server).toEqual({ server: 'https://prod.example', certificateAuthority: 'the authority' });
  expect(url.origin).toBe('https://sts.eu-west-1.amazonaws.com');
  expect(Object.fromEntries(url.searchParams)).toMatchObject({
    Action: 'GetCallerIdentity',
    'X-Amz-SignedHeaders': 'host;x-k8s-aws-id',
    'X-Amz-Security-Token': 'a+b/c=',
  });
  expect(eks.routes).toEqual(['GET /clusters/Prod_EU']);
});

test('a cluster that is still being created is reported as such', async () => {
  await expect(credentialsOf({ status: 'CREATING' })).rejects.toThrow('has no endpoint: its status is CREATING');
});
