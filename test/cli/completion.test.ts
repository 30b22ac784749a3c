import { expect, test } from '@jest/globals';
import { createProgram } from '../../lib/cli/program.ts';
import { daemonSet, node } from '../builders/objects.ts';
import { closedAfterTest, startCluster } from '../released/stand-ins.ts';
import { useFolders } from '../support/folders.ts';
import { everynodeInProcess } from '../support/in-process.ts';

const { fileWith } = useFolders();
const [FILES, NO_FILES] = [':0', ':4'];

async function completions(line, env = {}) {
  const { status, stdout, stderr } = await everynodeInProcess(['__complete', ...line.split(' ')], { env });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout.trimEnd().replace(/\t.*/g, '').split('\n');
}

test('every command and each of its flags is offered', async () => {
  const { commands } = createProgram(() => undefined);

  expect(await completions('')).toEqual([...commands.map((each) => each.name()), NO_FILES]);
  for (const command of commands) {
    const flags = command.options.filter(({ hidden }) => !hidden).map(({ long }) => long);
    expect(await completions(`${command.name()} --`)).toEqual([...flags, '--help', NO_FILES]);
  }
});

test.each([
  ['un', ['undrain', 'uninstall', NO_FILES]],
  ['help expl', ['explain', NO_FILES]],
  ['nonsense ', [NO_FILES]],
  ['scan -o j', ['json', NO_FILES]],
  ['scan --output=h', ['html', NO_FILES]],
  ['scan -ojson --no-c', ['--no-config', NO_FILES]],
  ['scan --config ', [FILES]],
  ['scan --config=ev', [FILES]],
  ['plan --base a ', [FILES]],
  ['plan --base a --dum', ['--dump', NO_FILES]],
  ['init ', [FILES]],
  ['drain --timeout ', [NO_FILES]],
  ['completion ', ['bash', 'zsh', 'fish', NO_FILES]],
  // There is no kubeconfig.
  ['drain ', [NO_FILES]],
])('after "%s" come %j', async (line, expected) => {
  expect(await completions(line)).toEqual(expected);
});

test.each([
  ['scan --context ', ['test']],
  ['scan -n ', ['ns']],
  ['explain ', ['ns/agent']],
  ['explain -o json ns/agent w', ['web-1']],
  ['explain ns/agent web-1 ', []],
  ['drain --force web-1 d', ['db-1']],
  ['drain --keep ', ['ns/agent']],
  ['drain --context other ', []],
  ['explain -f dump.json ', []],
  ['silence --node ', []],
])('in a cluster, after "%s" come %j', async (line, expected) => {
  const { kubeconfig } = closedAfterTest(
    await startCluster({
      '/api/v1/nodes': { kind: 'NodeList', metadata: {}, items: [node('web-1'), node('db-1')] },
      '/apis/apps/v1/daemonsets': { kind: 'DaemonSetList', metadata: {}, items: [daemonSet()] },
    }),
  );

  expect(await completions(line, { KUBECONFIG: fileWith(kubeconfig) })).toEqual([...expected, NO_FILES]);
});
