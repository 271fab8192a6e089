import { join } from 'node:path';
import { expect } from 'chai';
import { project, stackFile } from '../support/project.js';
import { tree } from '../support/scratch.js';

/** A project whose stack.js has been applied. It declares the files of `--var files`, or a and b. */
export async function appliedProject() {
  const app = project({
    'stack.js': stackFile(`for (const name of (vars.files ?? 'a,b').split(','))
      stack.add(File, '/' + name, { contents: 'hunter2' });`),
  });
  expect(await app.trueup('apply stack.js --yes')).to.include({ code: 0 });
  return { ...app, files: () => tree(join(app.dir, 'root')) };
}

export type AppliedProject = Awaited<ReturnType<typeof appliedProject>>;
