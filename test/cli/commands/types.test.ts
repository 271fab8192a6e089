import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project, REPO } from '../../support/project.js';

describe('trueup types', () => {
  it('lists each type on a line, with the fields that can be given', async () => {
    const { stdout } = await project({}).trueup('types');
    expect(stdout).to.match(/^host\.Symlink +owner, group, target$/m);
    expect(stdout).to.match(/^aws\.ElasticIp +tags$/m);
  });

  it('generates docs/task-reference.md', async () => {
    const { stdout } = await project({}).trueup('types --format markdown');
    const page = readFileSync(join(REPO, 'docs/task-reference.md'), 'utf8');
    expect(page, 'It is out of date: run npm run docs').to.equal(stdout);
  });

  it("shows a stack file's own type, without the default of a secret", async () => {
    const app = project({
      'stack.js': `import { defineTask, field, Stack, t, Task } from 'trueup';
        class Db extends Task { tier = 'small'; password = 'hunter2'; }
        defineTask(Db, 'acme.Db', {
          tier: field(t.enum(['small', 'large']), { immutable: true }),
          password: field(t.string, { secret: true }),
          users: field(t.keyed('id', t.object({ id: t.string }))),
        });
        export default new Stack('web');`,
    });
    const { stdout } = await app.trueup('types db --from stack.js');
    expect(
      stdout
        .split('\n')
        .slice(4, -1)
        .map((line) => line.trim().split(/ {2,}/)),
    ).to.deep.equal([
      ['tier', 'enum(small, large)', 'immutable', 'small'],
      ['password', 'string', 'secret', '(secret)'],
      ['users', 'keyed(id, object)'],
      ['users[*].id', 'string'],
    ]);
    expect((await app.trueup('types host.Flie')).stderr).to.include('Did you mean host.File?');
  });
});
