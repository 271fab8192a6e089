import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect } from 'chai';
import { StackSource } from '../../../src/cli/watch/stack-source.js';
import { project } from '../../support/project.js';

const configMap = (name: string) =>
  JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });

/** Loads a.json and `more` as manifests, which reaches no cluster. */
async function loaded(...more: string[]) {
  const { dir, write } = project({ 'a.json': configMap('a') });
  const flags = { filename: [join(dir, 'a.json'), ...more], stack: 's' };
  const source = new StackSource(undefined, { ...flags, kubeconfig: join(dir, 'none') });
  await source.load();
  return { source, write };
}

describe('StackSource', () => {
  it('reports a change only once the file has stayed the same between two polls', async () => {
    const { source, write } = await loaded();
    write('a.json', '{');
    const whileWritten = source.hasChanged();
    write('a.json', configMap('other'));
    expect([whileWritten, source.hasChanged(), source.hasChanged()]).to.eql([false, false, true]);
  });

  it('never reloads a stack of which a part came from standard input', async () => {
    const stdin = Object.getOwnPropertyDescriptor(process, 'stdin')!;
    const value = Readable.from([configMap('piped')]);
    Object.defineProperty(process, 'stdin', { value, configurable: true });
    const { source, write } = await loaded('-').finally(() =>
      Object.defineProperty(process, 'stdin', stdin),
    );
    write('a.json', configMap('other'));
    expect([source.hasChanged(), source.hasChanged()]).to.eql([false, false]);
  });
});
