import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project } from '../../support/project.js';

const NET = `import { output, secret, Stack } from 'trueup';
import { File, Host } from 'trueup/host';
export default ({ name = 'url' }) => {
  console.log('loading');
  const stack = new Stack('net', { connections: [new Host({ root: 'root' })] });
  stack.output('url', output(stack.add(File, '/' + name, { contents: 'a "b"' }), 'contents'));
  const key = stack.add(File, '/key', { contents: secret('hunter2') });
  stack.output('login', { user: 'me', key: output(key, 'contents') });
  return stack;
};`;

const APP = `import { outputOf, Stack } from 'trueup';
import { File, Host } from 'trueup/host';
import net from './net.js';
const stack = new Stack('app', { connections: [new Host({ root: 'root' })] });
stack.add(File, '/copy', { contents: outputOf(net({}), 'url') });
export default stack;`;

describe('trueup output', () => {
  let app: ReturnType<typeof project>;
  before(async () => {
    app = project({ 'net.js': NET, 'app.js': APP, 'root/.keep': '' });
    const { code, stdout, stderr } = await app.trueup('apply net.js --yes');
    expect(code, stderr).to.equal(0);
    expect(stdout.match(/Outputs:/g)).to.have.length(1);
  });

  it('prints one as bare text, with nothing else on stdout', async () => {
    expect(await app.trueup('output net.js url')).to.include({ code: 0, stdout: 'a "b"\n' });
    expect(JSON.parse((await app.trueup('output net.js url --json')).stdout)).to.equal('a "b"');
  });

  it('lists all with secrets masked, and what is missing as unavailable', async () => {
    const { code, stdout } = await app.trueup('output net.js --json --var name=new');
    const { url, login } = JSON.parse(stdout).outputs;
    expect([code, url.$, login]).to.eql([0, 'unavailable', { key: { $: 'secret' }, user: 'me' }]);
  });

  it('fails for a name whose object is missing', async () => {
    const { code, stdout, stderr } = await app.trueup('output net.js url --var name=new');
    expect([code, stdout]).to.eql([1, '']);
    expect(stderr).to.include('OUTPUT_MISSING').and.include('does not exist');
  });

  it('never lets a mask pass for the value', async () => {
    const { code, stdout, stderr } = await app.trueup('output net.js login');
    expect([code, stdout]).to.eql([1, '']);
    expect(stderr).to.include('--show-secrets').and.not.include('hunter2');
    const shown = await app.trueup('output net.js login --show-secrets');
    expect(JSON.parse(shown.stdout)).to.eql({ user: 'me', key: 'hunter2' });
  });

  it('takes a stack file of data', async () => {
    app.write('data.yaml', 'name: data\ntasks: []\noutputs:\n  port: 8080\n');
    expect(await app.trueup('output data.yaml port')).to.include({ code: 0, stdout: '8080\n' });
  });

  it("gives another stack a file's bytes as they are now", async () => {
    const bytes = Buffer.alloc(300_000, 0xfe);
    writeFileSync(join(app.dir, 'root/url'), bytes);
    const { code, stderr } = await app.trueup('apply app.js --yes');
    writeFileSync(join(app.dir, 'root/url'), 'a "b"');
    expect(code, stderr).to.equal(0);
    expect(readFileSync(join(app.dir, 'root/copy')).equals(bytes)).to.equal(true);
  });
});
