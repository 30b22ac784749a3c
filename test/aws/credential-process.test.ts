import { expect, test } from '@jest/globals';
import { useFolders } from '../support/folders.ts';
import { run } from '../support/run.ts';

const { fileWith } = useFolders();

const LOG_IN = `
  import { fromNodeProviderChain } from '@aws-sdk/credential-providers';
  import { credentialsWithin } from './lib/aws/credential-process.ts';
  const logIn = (profile, ms) =>
    credentialsWithin(ms, fromNodeProviderChain({ profile })).then(({ accessKeyId }) => accessKeyId, ({ message }) => message);
  const slow = logIn('slow', 600_000);
  console.log(await logIn('hung', 2000));
  (await import('node:fs')).rmSync(process.env.GATE);
  console.log(await slow);
`;

test("a credential_process that hangs is given up, holds up no exit, and ends no other profile's", async () => {
  const GATE = fileWith('');
  const answer = fileWith(JSON.stringify({ Version: 1, AccessKeyId: 'slow-key', SecretAccessKey: 'x' }));
  // Each script is a child of the SDK's shell. The first runs until its input is closed.
  const [hung, slow] = ['cat', `while [ -e ${GATE} ]; do sleep 0.1; done; cat ${answer}`].map((text) => fileWith(text));
  const AWS_CONFIG_FILE = fileWith(
    `[profile hung]\ncredential_process = sh ${hung}\n[profile slow]\ncredential_process = sh ${slow}\n`,
  );

  expect(
    await run([process.execPath, '--input-type=module', '-e', LOG_IN], { env: { AWS_CONFIG_FILE, GATE } }),
  ).toEqual({
    status: 0,
    stdout: 'no answer within 2s. A credential_process may hang.\nslow-key\n',
    stderr: '',
  });
});
