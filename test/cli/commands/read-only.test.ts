import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project, stackFile } from '../../support/project.js';

describe('the commands that only read', () => {
  it('explain, draw and comment on a stack, and write nothing', async () => {
    const app = project({ 'stack.js': stackFile(`stack.add(File, '/a', { mode: '0600' });`) });
    const [explained, drawn, comment, lacking] = await Promise.all(
      [
        'explain stack.js /a --json',
        'graph stack.js --format dot',
        'plan stack.js --format markdown',
        'explain stack.js',
      ].map((args) => app.trueup(args)),
    );
    expect(JSON.parse(explained.stdout)).to.include({ task: 'host.File//a', action: 'create' });
    expect(drawn.stdout).to.match(/^digraph {[^]*create host.File/);
    expect(comment.stdout).to.match(/^### Plan for `web`\n\n\*\*1 to create/);
    expect(lacking.stderr).to.include("missing required argument 'task'");
    expect(['root', '.trueup'].filter((name) => existsSync(join(app.dir, name)))).to.deep.equal([]);
  });

  it('an apply that changes nothing still prints the outputs', async () => {
    const app = project({ 'stack.js': stackFile(`stack.output('port', 80);`) });
    expect((await app.trueup('apply stack.js --yes')).stdout).to.match(
      /No changes\n\nOutputs:\n {2}port {2}80\n$/,
    );
  });
});
