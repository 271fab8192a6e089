import { join } from 'node:path';
import { expect } from 'chai';
import { CLI, project, start } from '../../support/project.js';
import { appliedProject } from '../applied-project.js';

describe('trueup list', () => {
  it("names the stacks of the project's folder, or of a stack file's store", async () => {
    const app = await appliedProject();
    app.write('sub/blog.js', app.read('stack.js').replace("'web'", "'blog'"));
    await app.trueup('apply sub/blog.js --yes --var files=a,c,d');
    const [fromBelow, byFile] = await Promise.all([
      start(join(app.dir, 'sub'), process.execPath, [CLI, 'list']).done,
      app.trueup('list stack.js --json'),
    ]);
    expect(fromBelow.stdout).to.match(
      /^STACK +OBJECTS +OWNED +WHERE\nblog +3 +2 +\S+blog.jsonl\nweb +2 +2 +\S+web.jsonl\n$/,
    );
    expect(JSON.parse(byFile.stdout).stacks).to.eql([
      { stack: 'blog', where: join(app.dir, '.trueup/blog.jsonl'), objects: 3, owned: 2 },
      { stack: 'web', where: join(app.dir, '.trueup/web.jsonl'), objects: 2, owned: 2 },
    ]);

    app.write('.trueup/blog.jsonl', 'nonsense');
    const { code, stdout, stderr } = await app.trueup('list');
    expect([code, /blog +\? .*\nweb +2/.test(stdout), /damaged/.test(stderr)]).to.eql([
      1,
      true,
      true,
    ]);
  });

  it('says where it looked if there are none, and refuses two stores at once', async () => {
    const { trueup, dir } = project({ 'stack.js': '' });
    const [none, both] = await Promise.all([trueup('list'), trueup('list stack.js -n shop')]);
    expect(none).to.include({ code: 0, stdout: `No stack is recorded in ${dir}/.trueup.\n` });
    expect(both.stderr).to.include('not both');
  });
});
