import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { REPO } from '../support/project.js';

/** Every built file that an entry loads before it runs. */
function loadedBy(entry: string): Set<string> {
  const files = new Set([join(REPO, 'dist', entry)]);
  const imports = /^(?:import|(?:import|export) .* from) '(\.[^']+)';$/gm;
  for (const file of files)
    for (const [, path] of readFileSync(file, 'utf8').matchAll(imports))
      files.add(join(dirname(file), path));
  return files;
}

describe('the built host pack', () => {
  // Every run parses this. To get back under the limit, load a module with `lazily`.
  it('loads at most 290 KB at once, beside the library', () => {
    const library = loadedBy('src/index.js');
    const own = [...loadedBy('tasks/host/index.js')].filter((file) => !library.has(file));
    const size = own.reduce((sum, file) => sum + statSync(file).size, 0);
    expect(own.some((file) => readFileSync(file, 'utf8').includes("'host.File'"))).to.equal(true);
    expect(size).to.be.at.most(290_000);
  });
});
