import { expect } from 'chai';
import { apply, formatPlan, plan } from '../../../src/index.js';
import { Line } from '../../../tasks/host/index.js';
import { Command, Line } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { converge } from '../../support/host.js';
import { fileWith, SSHD, text } from './support.js';

const after = (line: string, pattern = '^a') => ({ name: line, line, after: pattern });
const before = (line: string, pattern = '^a') => ({ name: line, line, before: pattern });

describe('lines that are placed by a pattern', () => {
  // prettier-ignore
  const edits: [string, string, object[], string][] = [
    ['go after the last match, and before the first',
      '1|a|2|a|3', [after('x'), before('y')], '1|y|a|2|a|x|3'],
    ['go at the end if nothing matches', '1', [before('x'), after('y')], '1|x|y'],
    ['keep their declared order',
      'a|b', [after('z'), before('w', '^b'), after('y'), before('v', '^b')], 'a|z|y|w|v|b'],
    ['join those that are there in that order',
      'v|x|a|1|3|b', [before('v'), before('w'), before('x'), after('1'), after('2'), after('3')],
      'v|w|x|a|1|2|3|b'],
    ['are not placed by each other', 'a|b', [after('a2'), after('a1')], 'a|a2|a1|b'],
    ['wait for a line of the same write',
      '1|2', [after('z', '^y'), after('y'), before('a', '^2')], '1|a|y|z|2'],
    ['wait for one that goes at the end', '1', [before('z', '^y'), after('y')], '1|z|y'],
    ['move for a line of the same write',
      'k=1|a', [{ line: 'k=2', match: '^k=', after: '^a2' }, after('a2')], 'a|a2|k=2'],
    ['stay if they are on the right side', 'y|1|a|2|x|a', [after('x'), before('y')], 'y|1|a|2|x|a'],
    ['move if they are on the wrong side', 'x|1|a|2|y', [after('x'), before('y')], '1|y|a|x|2'],
    ['replace the line that they would follow',
      '1|#p=1|2', [{ line: 'p=2', match: 'p=', after: 'p=' }], '1|p=2|2'],
    ['may be blocks',
      'a|1', [{ block: 'a\nb', after: '^a' }, after('x')], 'a|# BEGIN trueup: l0|a|b|# END trueup: l0|x|1'],
    ['move as a whole block',
      'a|# BEGIN trueup: l0|x|# END trueup: l0', [{ block: 'y', before: '^a' }],
      '# BEGIN trueup: l0|y|# END trueup: l0|a'],
    ['move with the text that is ignored',
      'a|# BEGIN trueup: l0|x|# END trueup: l0',
      [{ block: 'y', before: '^a', options: { ignore: ['block'] } }],
      '# BEGIN trueup: l0|x|# END trueup: l0|a'],
    ['stay out of a marked block',
      '# BEGIN trueup: b|a|# END trueup: b', [after('x'), before('y')],
      'y|# BEGIN trueup: b|a|# END trueup: b|x'],
    ['look only within their section',
      '[s]|a|1|[t]|a', [{ ...after('x'), section: '[s]' }], '[s]|a|x|1|[t]|a'],
    ['pass over nested braces',
      'h {|a|s {|a|b|}|}', [{ ...after('x'), section: 'h {' }], 'h {|a|x|s {|a|b|}|}'],
    ['go right after their header', '[s]|1|[t]', [{ ...after('x', '^\\['), section: '[s]' }], '[s]|x|1|[t]'],
  ];
  for (const [title, start, tasks, end] of edits) {
    it(title, async () => {
      expect(await fileWith('/f', text(start)).converge(...tasks)).to.equal(text(end));
    });
  }

  it('go before the first Match if told so', async () => {
    const file = fileWith(SSHD, text('A 1||Match User x|Match User y'));
    expect(await file.converge(before('B 2', '^Match'))).to.equal(
      text('A 1||B 2|Match User x|Match User y'),
    );
  });

  it('keep their declared order when they are written one by one', async () => {
    const { host, read } = fileWith('/f', text('a|b'));
    await converge(
      host.stack((s) => {
        const [x, y, z] = [...'xyz'].map((line) => Line.of(line, { path: '/f', line, after: 'a' }));
        s.add(x, { after: z });
        s.add(y, { after: x });
        s.add(z);
      }),
    );
    expect(read()).to.equal(text('a|x|y|z|b'));
  });

  it('show a move and a missing match in the plan', async () => {
    const file = fileWith('/f', text('x|a'));
    expect(formatPlan(await file.plan(after('x')))).to.match(/after .*at line 1.*\^a/);
    expect(messages(await fileWith(SSHD, text('x|a')).plan(after('x')))).to.equal('');
    expect(messages(await file.plan(after('y', '^b')))).to.include('Nothing matches after');
    expect(messages(await file.plan(before('y', '^b')))).to.include('Nothing matches before');
    expect(messages(await file.plan(before('y', '^a')))).to.equal('');
    expect(messages(await fileWith('/f').plan(after('y')))).to.include('Nothing matches after');
  });

  it('report a missing match in a file that an earlier task of the run brings', async () => {
    const stack = fileWith('/f').host.stack((s) => {
      const brings = s.add(Command, 'c', { shell: 'echo b > f', creates: '/f' });
      s.add(Line, 'l', { path: '/f', line: 'y', after: '^a' }, { after: brings });
    });
    expect(messages(await plan(stack))).to.equal('');
    expect(messages(await apply(stack))).to.include('Nothing matches after');
  });

  it('refuse two sides, and a pattern that is not valid', async () => {
    const { stack } = fileWith('/f');
    await failure(plan(stack({ ...after('x'), before: 'b' })), 'INVALID_VALUE', 'both before');
    await failure(plan(stack(before('x', '('))), 'INVALID_VALUE', 'before is not valid');
  });
});
