import { expect } from 'chai';
import { destroy } from '../../../src/index.js';
import { failure } from '../../support/expect.js';
import { fileWith, text } from './support.js';

const rewrite = (match: string, line: string, more = {}) => ({
  match,
  line,
  backrefs: true,
  ...more,
});
const addWord = (word: string) => rewrite(`^(account(?!.*${word}).*)$`, `\\1 ${word}`);

describe('lines that are made from the groups of match', () => {
  // prettier-ignore
  const edits: [string, string, object[], string][] = [
    ['extend a line once', 'auth|account pam', [addWord('x')], 'auth|account pam x'],
    ['may match what they become', 'a = 1', [rewrite('^(a\\s*=\\s*)', '$<1>0')], 'a = 0'],
    ['know names, escapes and groups that took no part',
      'k=v', [rewrite('^(?<k>k)(x)?=v$', '$<k>\\g<k>$2 $$1 \\\\1 $& $HOME \\t')], 'kk $1 \\1 k=v $HOME \\t'],
    ['add nothing if nothing matches', 'auth', [addWord('x')], 'auth'],
    ['build on each other in one write', 'account', [addWord('x'), addWord('y')], 'account x y'],
    ['keep to their section',
      '[a]|k=1|[b]|k=1', [rewrite('^(k)=', '$1=2', { section: '[b]' })], '[a]|k=1|[b]|k=2'],
    ['stay literal unless asked for', 'k=1', [{ match: '^(k)=', line: 'k=$1\\1' }], 'k=$1\\1'],
  ];
  for (const [title, before, tasks, after] of edits) {
    it(title, async () => {
      expect(await fileWith('/f', text(before)).converge(...tasks)).to.equal(text(after));
    });
  }

  // prettier-ignore
  const refusals: [string, string | Buffer, object[], string, string][] = [
    ['what every run would change',
      'k=1\n', [rewrite('^(k=.*)', '$1 x')], 'INVALID_VALUE', 'Every run would change line 1'],
    ['a group that match lacks', '', [rewrite('(k)', '$2')], 'INVALID_VALUE', 'no such group'],
    ['a choice between lines', 'account a\naccount b\n', [addWord('x')], 'AMBIGUOUS', 'line 1, 2'],
    ['groups that are not UTF-8',
      Buffer.from('account caf\xe9', 'latin1'), [addWord('x')], 'INVALID_VALUE', 'not UTF-8'],
    ['a fight with another task',
      '', [addWord('x'), { line: 'account a' }], 'INVALID_VALUE', 'undo each other'],
    ['a place', '', [rewrite('(k)', '$1', { after: 'a' })], 'INVALID_VALUE', 'neither before nor after'],
    ['absent', '', [rewrite('(k)', '$1', { options: { absent: true } })], 'INVALID_VALUE', 'never deleted'],
    ['groups without backrefs', '', [{ match: '(k)', line: '$1' }], 'INVALID_VALUE', 'add backrefs'],
  ];
  for (const [title, before, tasks, code, words] of refusals)
    it(`refuse in the plan ${title}`, () =>
      failure(fileWith('/f', before).plan(...tasks), code, words));

  it('show the real lines in the plan', async () => {
    const { steps } = await fileWith('/f', 'account pam\n').plan(addWord('x'));
    expect(steps.flatMap((step) => step.changes)).to.have.lengthOf(1);
    expect(steps[0].changes[0]).to.include({ actual: 'account pam', expected: 'account pam x' });
  });

  it('make no file', async () => {
    expect((await fileWith('/f').plan(addWord('x'))).steps).to.deep.equal([]);
  });

  it('are never deleted, even if adopted or once made by the stack', async () => {
    const file = fileWith('/f', '');
    const task = rewrite('^k=', 'k=2', { options: { adopt: true } });
    await file.converge({ line: 'k=1', match: '^k=' });
    await file.converge(task);
    await destroy(file.stack(task));
    await file.converge(task);
    expect(await file.converge()).to.equal('k=2\n');
  });
});
