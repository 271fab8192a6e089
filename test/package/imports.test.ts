import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { findCycle } from '../../src/graph/cycles.js';

describe('the source', () => {
  // ESLint's rule against cycles passes over imports of types.
  it('has no circle of imports, not even of types', () => {
    const files = ['src', 'tasks'].flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: 'utf8' })
        .filter((name) => name.endsWith('.ts'))
        .map((name) => join(folder, name)),
    );
    const imports = new Map(
      files.map((file) => {
        const paths = readFileSync(file, 'utf8').matchAll(/ from '(\.[^']+)\.js';/g);
        return [file, Array.from(paths, ([, path]) => join(dirname(file), `${path}.ts`))];
      }),
    );
    expect(imports.get('src/index.ts')).to.include('src/engine/api.ts');
    expect(findCycle(files, (file) => imports.get(file) ?? [])).to.equal(undefined);
  });
});
