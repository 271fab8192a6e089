import { join } from 'node:path';
import { expect } from 'chai';
import { defineTask, field, formatStackFile, plan, readStackFile, t } from '../../../src/index.js';
import { checkStack } from '../../../src/stackfile/read/read-stack.js';
import { variablesAsText } from '../../../src/stackfile/read/variable-files.js';
import { define } from '../../support/define.js';
import { failure } from '../../support/expect.js';
import { REPO } from '../../support/project.js';
import { folder, mistakes, read, resolved, sample, Sample, saved } from '../support.js';

/** A type whose own error quotes the value. */
const quoting = t.custom({
  name: 'quoting',
  canonical: (value) => {
    throw new Error(`${value} is wrong`);
  },
});
defineTask(class Quoting extends Sample {}, 'file.Quoting', {
  plain: quoting,
  marked: field(quoting, { secret: true }),
  markedList: field(t.list(quoting), { secret: true }),
});
const quotingTask = (line: string) => sample(line).replace('file.Sample', 'file.Quoting');

const VARIABLES =
  'variables: { open: { default: hunter2 }, v: { secret: true, default: hunter2 } }';
const env = { P: 'hunter2' };

describe('an error in a stack file quotes no secret', () => {
  const cases: Record<string, [text: string, words: string]> = {
    'from a marked field': [quotingTask('marked: hunter2'), 'is not valid'],
    'from an item of a marked field': [quotingTask('markedList: [hunter2]'), 'is not valid'],
    'from $env': [quotingTask('plain: { $env: P }'), 'is not valid'],
    'from a secret variable': [quotingTask('plain: { $var: v }'), 'is not valid'],
    'from $secret': [quotingTask('plain: { $secret: { $var: open } }'), 'is not valid'],
    'that starts with $': [sample('password: { $hunter2: x }'), 'This key is not a directive'],
    'that the parser would quote': [sample('password: |hunter2', '  a'), 'the syntax is wrong'],
    'in a repeated key': [sample('tags: { pw=hunter2: a, pw=hunter2: b }'), 'given twice'],
    'in a key of a path': [sample('any: { pw=hunter2: no }'), 'text or a boolean'],
    'in an unknown directive': [sample('any: { $pw=hunter2: x }'), 'not a directive'],
    'given to $var': [sample('text: { $var: pw=hunter2 }'), 'no variable'],
    'given to $env': [sample('text: { $env: pw=hunter2 }'), 'takes the name'],
    'in a template': [sample('password: { $text: "${{ hunter2" }'), 'Placeholder 1'],
    'given as a task type': ['name: s\ntasks: [{ type: pw=hunter2, name: a }]\n', 'no task type'],
    'given as a connection type': [
      'name: s\ntasks: []\nconnections: [{ type: pw=hunter2 }]\n',
      'no connection type',
    ],
  };
  for (const [what, [text, words]] of Object.entries(cases))
    it(what, async () => {
      const found = await mistakes(read(text + VARIABLES, { env }));
      expect(found.join()).to.include(words).and.not.include('hunter2');
    });

  it('in the name of a variable', async () => {
    const text = 'name: s\ntasks: []\nvariables: { pw=hunter2: }';
    const file = saved('pw:hunter2: []', 'vars.yaml');
    const found = await mistakes(read(text, { varFiles: [file] }));
    found.push(...(await mistakes((async () => variablesAsText([file], () => {}))())));
    expect(found).to.have.length(3);
    expect(found.join()).not.to.include('hunter2');
  });
});

describe('a secret in a stack file', () => {
  it('stays a secret under $secret', async () => {
    const stack = await read(sample('text: { $secret: { $var: open } }') + VARIABLES);
    expect(resolved(stack.tasks[0]).secretPaths).to.eql(['text']);
  });

  it('is not read from its file by validation', async () => {
    const stack = await checkStack(saved(sample('text: { $secret: { $file: gone } }')), {});
    expect(stack.tasks).to.have.length(1);
  });

  const withVault = (options: string) => {
    const dir = folder({
      'vault.mjs': `import { Connection, TrueupError } from ${JSON.stringify(join(REPO, 'src/index.js'))};
export class Vault extends Connection {
  static kind = 'vault';
  constructor({ token, fail }) { super(); if (fail) throw new TrueupError('INVALID_OPTION', token); }
}`,
      'stack.yaml': `name: s\ntasks: []\nimports: [./vault.mjs]\nconnections: [{ type: vault, options: { ${options} } }]`,
    });
    return readStackFile(join(dir, 'stack.yaml'), { env });
  };

  it("is kept out of a connection's error, even one of trueup's own class", async () => {
    const found = await mistakes(withVault('token: { $env: P }, fail: true'));
    expect(found.join()).to.include('withheld').and.not.include('hunter2');
  });

  it("is masked in a run's errors, if only a connection's options have it", async () => {
    const stack = await withVault('token: { $env: P }');
    stack.add(define({}, { find: () => Promise.reject(new Error(`refused ${env.P}`)) }), 'a');
    await failure(plan(stack), 'TASK_FAILED', 'refused (secret)');
  });

  it("is written as its source in a connection's options", async () => {
    const text = await formatStackFile(await withVault('token: { $env: P }'));
    expect(text).to.include('token: { $env: P }').and.not.include('hunter2');
  });
});
