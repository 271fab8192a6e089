import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { CLI, project, start } from '../support/project.js';
import { scratch } from '../support/scratch.js';

/** Set it to try the loader on another version of Node. */
const NODE = process.env.TRUEUP_TEST_NODE ?? process.execPath;

/** An enum needs a compiler, also where Node strips types by itself. */
const NAME_TS = "enum Name { Web = 'web' }\nexport const name: string = Name.Web;";
const VALID = 'The stack web is valid: 0 tasks.\n';

type Files = Record<string, string>;

/** Validates the first of `files`. With no `type`, the project has no package.json. */
function validate(type: string | undefined, files: Files) {
  const { dir } = project({ ...files, 'package.json': JSON.stringify({ type }) });
  if (type === undefined) rmSync(join(dir, 'package.json'));
  return start(dir, NODE, [CLI, 'validate', Object.keys(files)[0]!]).done;
}

async function expectOneRun(type: string | undefined, files: Files) {
  const { stdout, stderr } = await validate(type, files);
  expect([stdout, stderr]).to.eql([`ran\n${VALID}`, '']);
}

const esm = (body: string) => `import { Stack } from 'trueup';\nconsole.log('ran');\n${body}`;
const cjs = (body: string) => `const { Stack } = require('trueup');\nconsole.log('ran');\n${body}`;

describe('a JavaScript stack imports TypeScript, and runs once', () => {
  for (const specifier of ['./name.ts', './name.js']) {
    const later = `async () => new Stack((await import('${specifier}')).name)`;
    const cases: [how: string, type: string, files: Files][] = [
      [
        'statically',
        'module',
        { 'stack.js': esm(`import { name } from '${specifier}'; export default new Stack(name);`) },
      ],
      [
        'through another module',
        'module',
        {
          'stack.js': esm("import { name } from './between.js'; export default new Stack(name);"),
          'between.js': `export * from '${specifier}';`,
        },
      ],
      ['at the top level', 'module', { 'stack.js': esm(`export default await (${later})();`) }],
      ['from its function', 'module', { 'stack.js': esm(`export default ${later};`) }],
    ];
    for (const [how, type, files] of cases)
      it(`${specifier} ${how}, in a ${type} package`, () =>
        expectOneRun(type, { ...files, 'name.ts': NAME_TS }));
  }

  const indirectly: Record<string, Files> = {
    'by a computed name': {
      'stack.js': esm("const f = './name.ts'; export default new Stack((await import(f)).name);"),
    },
    'by a template': {
      'stack.js': esm("export default new Stack((await import(`./${'name'}.ts`)).name);"),
    },
    'with createRequire': {
      'stack.js': esm(`import { createRequire } from 'node:module';
        const load = createRequire(import.meta.url);
        export default new Stack(load('./name.ts').name);`),
    },
    'through CommonJS': {
      'stack.js': esm("import name from './between.cjs'; export default new Stack(name);"),
      'between.cjs': "module.exports = require('./name.ts').name;",
    },
    'from a package that exports it for import alone': {
      'stack.js': esm("import { name } from 'names'; export default new Stack(name);"),
      'node_modules/names/package.json': '{"type":"module","exports":{"import":"./index.ts"}}',
      'node_modules/names/index.ts': NAME_TS,
    },
  };
  for (const [how, files] of Object.entries(indirectly))
    it(how, () => expectOneRun('module', { ...files, 'name.ts': NAME_TS }));

  // Node gives the exports of a CommonJS module to `import()` as `default`.
  const later = (call: string) => `async () => new Stack((await ${call}).default.name)`;
  const inCommonJs: Record<string, Files> = {
    'with require': { 'stack.js': cjs("module.exports = new Stack(require('./name.ts').name);") },
    statically: {
      'stack.js': esm("import { name } from './name.ts'; export default new Stack(name);"),
    },
    'at the top level': {
      'stack.js': cjs(`module.exports = (${later("import('./name.ts')")})();`),
    },
    'from a function of another module': {
      'stack.js': cjs(`const load = require('./between.js'); module.exports = ${later('load()')};`),
      'between.js': "module.exports = () => import('./name.ts');",
    },
  };
  for (const [how, files] of Object.entries(inCommonJs))
    it(`./name.ts ${how}, in a commonjs package`, () =>
      expectOneRun('commonjs', { ...files, 'name.ts': NAME_TS }));

  for (const type of ['module', 'commonjs']) {
    it(`but takes the .js file where both exist, in a ${type} package`, () =>
      expectOneRun(type, {
        'stack.js': esm("import { name } from './name.js'; export default new Stack(name);"),
        'name.js': "export const name = 'web';",
        'name.ts': "export const name = 'other';",
      }));
  }
});

describe('a TypeScript stack', () => {
  for (const type of ['module', 'commonjs', undefined]) {
    it(`has import.meta and the paths of its tsconfig, with package type ${type}`, () =>
      expectOneRun(type, {
        'infra/stack.ts': esm(`import { name } from '@lib/name';
          export default new Stack(import.meta.url.endsWith('/infra/stack.ts') ? name : 'other');`),
        'infra/tsconfig.json': '{ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
        'infra/lib/name.ts': NAME_TS,
      }));
  }

  it('may await at the top level', () =>
    expectOneRun('module', { 'stack.ts': esm("export default new Stack(await 'web');") }));

  it('is told how to await at the top level of CommonJS', async () => {
    const app = project({
      'package.json': '{}',
      'stack.ts': "import { Stack } from 'trueup';\nexport default new Stack(await 'web');",
    });
    expect((await app.trueup('validate stack.ts')).stderr).to.include('Name the file .mts');
  });
});

describe('loading', () => {
  it('leaves tsx out for a stack that is all JavaScript', async () => {
    const { stdout } = await validate('module', {
      'stack.js': `import { Stack } from 'trueup'; import './other.js';
        export default new Stack(process.sourceMapsEnabled ? 'compiled' : 'web');`,
      'other.js': "import 'node:fs'; import './stack.js'; import.meta.url;",
    });
    expect(stdout).to.equal(VALID);
  });

  it('leaves it out for JSON, CommonJS, import() and packages, whatever the tsconfig', () =>
    expectOneRun('module', {
      'stack.js': esm(`import data from './data.json' with { type: 'json' };
        import './old.cjs'; import 'modern'; import './other.js?again';
        await import('./other.js'); await import(data.next);
        export default new Stack('web');`),
      'data.json': '{ "next": "./other.js" }',
      'old.cjs': "require('node:fs');",
      'other.js': '',
      'node_modules/modern/package.json': '{"type":"module","exports":{"import":"./index.js"}}',
      'node_modules/modern/index.js': '',
      'tsconfig.json': '{ "extends": "not-installed" }',
    }));

  describe('of a stack that one module imports and another requires', () => {
    const entry = "import { stack } from './base.js'; import './old.cjs'; export default stack;";
    const others = {
      'base.js': esm("export const stack = new Stack('web');"),
      'old.cjs': "require('./base.js');",
    };

    it('runs JavaScript once', () => expectOneRun('module', { 'stack.js': entry, ...others }));

    it('refuses the second stack that compiling makes', async () => {
      const { stderr } = await validate('module', { 'stack.ts': entry, ...others });
      expect(stderr).to.include('LOAD_FAILED').and.include('base.js was required');
    });
  });

  it('gives a CommonJS stack the copy of the library that an import gets', () =>
    expectOneRun('commonjs', {
      'stack.ts': esm(`import { File } from 'trueup/host';
        export default async () =>
          new Stack((await import('trueup/host')).File === File ? 'web' : 'other');`),
    }));

  for (const type of ['module', 'commonjs']) {
    for (const file of ['broken.js', 'broken.ts']) {
      it(`names the line of a syntax error in an imported ${file}, in a ${type} package`, async () => {
        const { stderr } = await validate(type, {
          'stack.js': `import './${file}';`,
          [file]: '\n\nconst = 1;',
        });
        expect(stderr).to.include('LOAD_FAILED').and.include(`${file}:3`);
      });
    }

    it(`names the line that throws, and does not run it again, in a ${type} package`, async () => {
      const { stdout, stderr } = await validate(type, {
        'stack.js': esm("import './name.ts';\nJSON.parse('{');"),
        'name.ts': NAME_TS,
      });
      expect(stdout).to.equal('ran\n');
      expect(stderr).to.include('LOAD_FAILED  stack.js:4');
    });
  }

  it('caches compiled code where no other user can reach it', async () => {
    const TMPDIR = scratch();
    const app = project({ 'stack.ts': esm("export default new Stack('web');") });
    await app.trueup('validate stack.ts', { TMPDIR });
    const modes = readdirSync(TMPDIR).map((name) => statSync(join(TMPDIR, name)).mode & 0o777);
    expect(modes).to.eql([0o700]);
  });
});
