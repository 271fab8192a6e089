import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import ts from 'typescript';
import { loadPack, PACK_DESCRIPTORS, PACKS } from '../../src/model/packs.js';
import { project, REPO, start } from '../support/project.js';

/** The `-f` flags and the starter of the CLI are about one pack each. */
const EXEMPT = /^cli\/(.*\/)?(load-manifests|manifest-flags|starter)\.ts$/;
const EXAMPLE = /(such as|as in|Write) .*/s;

/** The identifiers and the text of the strings in a file, without its comments. */
function wordsIn(path: string) {
  const found: { text: string; isString: boolean }[] = [];
  const visit = (node: ts.Node) => {
    if (ts.isIdentifier(node)) found.push({ text: node.text, isString: false });
    else if (ts.isLiteralExpression(node) || ts.isTemplateLiteralToken(node))
      found.push({ text: node.text.replace(EXAMPLE, ''), isString: true });
    node.forEachChild(visit);
  };
  visit(ts.createSourceFile(path, readFileSync(path, 'utf8'), ts.ScriptTarget.Latest));
  return found;
}

const componentsOf = (pack) =>
  [pack.connections, pack.inventories].flatMap((all) => Object.entries<any>(all ?? {}));

describe('the packs', () => {
  it('are not named by the code under src/', () => {
    const components = PACK_DESCRIPTORS.flatMap(componentsOf);
    const types = [...PACKS, ...components.map(([type]) => type)].join('|');
    const sources = PACK_DESCRIPTORS.flatMap((pack) => Object.keys(pack.taskSources ?? {}));
    const inString = new RegExp(`(^|/)(${types})($|[./@])`);
    const className = new RegExp(`\\b(${components.map(([, one]) => one.export).join('|')})\\b`);
    const files = (readdirSync(join(REPO, 'src'), { recursive: true }) as string[]).filter(
      (name) => name.endsWith('.ts') && !EXEMPT.test(name),
    );
    const offenders = files.flatMap((name) =>
      wordsIn(join(REPO, 'src', name))
        .filter(
          ({ text, isString }) =>
            className.test(text) || (isString && (inString.test(text) || sources.includes(text))),
        )
        .map(({ text }) => `${name}: ${text}`),
    );
    expect(files).to.include('index.ts');
    expect(offenders).to.eql([]);
  });

  it('each have a descriptor that imports nothing, and names real exports', async () => {
    const folders = readdirSync(join(REPO, 'tasks')).filter((name) => !name.endsWith('.ts'));
    expect(PACKS).to.have.members(folders);
    for (const pack of PACK_DESCRIPTORS) {
      const text = readFileSync(join(REPO, 'tasks', pack.name, 'pack.ts'), 'utf8');
      expect(ts.preProcessFile(text).importedFiles, pack.name).to.eql([]);
      const exported = await loadPack(pack.name);
      for (const [, one] of [...componentsOf(pack), ...Object.entries(pack.taskSources ?? {})])
        expect(exported[one.export], one.export).to.be.a('function');
    }
  });

  it('are loaded only if a stack file names them, and so is class-transformer', async () => {
    const { dir } = project({
      'stack.yaml': `name: s
connections: [{ type: host }]
tasks: [{ type: host.File, name: /a, fields: { contents: a } }]`,
      'main.js': `import { createRequire } from 'node:module';
import { formatStackFile, readStackFile } from 'trueup';
await formatStackFile(await readStackFile('stack.yaml'));
console.log(...globalThis[Symbol.for('trueup.types')].keys());
console.log(...Object.keys(createRequire(import.meta.url).cache));`,
    });
    const { stdout } = await start(dir, process.execPath, ['main.js']).done;
    expect(stdout).to.include('host.File').and.include('node_modules/yaml');
    expect(stdout).not.to.match(/aws\.|kubernetes\.|class-transformer/);
  });
});
