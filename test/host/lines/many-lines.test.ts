import { expect } from 'chai';
import fc from 'fast-check';
import { apply, destroy, plan, Stack } from '../../../src/index.js';
import { LineIndex } from '../../../tasks/host/lines/line-index.js';
import { Host, Line } from '../../../tasks/host/index.js';
import { TextFile } from '../../../tasks/host/lines/text-file.js';
import { localMachine } from '../../../tasks/host/system/local/local-machine.js';
import { failure } from '../../support/expect.js';
import { scratchHost } from '../../support/host.js';
import { MemoryStore } from '../../support/memory-store.js';
import { fileWith } from './support.js';

const upTo = (count: number) => Array.from({ length: count }, (_, n) => n);

describe('many lines of one file', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const setting = (n: number, value: string) => ({ line: `key${n}=${value}`, match: `^key${n}=` });
  const settings = (count: number, value: string) =>
    host.stack((s) =>
      upTo(count).map((n) => s.add(Line, `${n}`, { path: '/f', ...setting(n, value) })),
    );
  const text = (count: number, value: string) =>
    upTo(count)
      .map((n) => `key${n}=${value}\n`)
      .join('');

  it('are added in order, updated and removed with one write each time', async () => {
    const { writeFile } = localMachine;
    let writes = 0;
    localMachine.writeFile = (...args) => (writes++, writeFile(...args));
    try {
      await apply(settings(300, 'a'));
      expect([host.read('/f'), writes]).to.deep.equal([text(300, 'a'), 1]);
      await apply(settings(300, 'b'));
      expect([host.read('/f'), writes]).to.deep.equal([text(300, 'b'), 2]);
      await destroy(settings(300, 'b'));
      expect([host.read('/f'), writes]).to.deep.equal(['', 3]);
    } finally {
      localMachine.writeFile = writeFile;
    }
  });

  it('take as many passes over the text as a few do, wherever they go', async () => {
    const places = [{}, { after: '^x' }, { before: '^none' }, { section: '[b]' }];
    const passesFor = async (count: number) => {
      const file = fileWith('/f', 'x\n[a]\n');
      const tasks = upTo(count).map((n) => ({ ...setting(n, 'a'), ...places[n % 4] }));
      const { splice } = TextFile.prototype;
      let passes = 0;
      TextFile.prototype.splice = function (splices) {
        return (passes++, splice.call(this, splices));
      };
      await apply(file.stack(...tasks)).finally(() => (TextFile.prototype.splice = splice));
      return passes;
    };
    expect(await passesFor(100)).to.equal(await passesFor(4));
  });

  it('are not each tried against every pattern', async () => {
    host.put('/f', text(600, 'a'));
    const { test } = RegExp.prototype;
    let tests = 0;
    RegExp.prototype.test = function (line) {
      if (this.source.startsWith('^key')) tests++;
      return test.call(this, line);
    };
    await plan(settings(600, 'b')).finally(() => (RegExp.prototype.test = test));
    expect(tests).to.be.within(600, (600 * 600) / 4);
  });

  it('fail one by one, although they are written together', async () => {
    host.put('/f', text(40, 'a'));
    const onEvent = ({ type }) =>
      void (type === 'plan' && host.put('/f', `${text(40, 'a')}key30=x\n`));
    await failure(apply(settings(40, 'b'), { onEvent }), 'AMBIGUOUS', 'different lines');
    expect(host.read('/f')).to.equal(`${text(40, 'b').replace('key30=b', 'key30=a')}key30=x\n`);
  });

  it('see an earlier edit of the same line in one write', async () => {
    host.put('/f', `${text(20, 'a')}left right\n`);
    const stack = settings(20, 'b');
    for (const word of ['left', 'right'])
      stack.add(Line, word, { path: '/f', line: `${word} only`, match: word });
    await apply(stack);
    expect(host.read('/f')).to.equal(`${text(20, 'b')}left only\nright only\n`);
  });

  it('lose no edit if connections with different roots reach the file', async () => {
    host.put('/inner/f');
    const connections = [
      new Host({ root: host.root }),
      new Host({ name: 'inner', root: host.at('/inner') }),
    ];
    const stack = new Stack('test', { connections, inventory: new MemoryStore() });
    for (const n of upTo(40)) {
      const [path, options] = n % 2 ? ['/f', { connection: 'inner' }] : ['/inner/f', {}];
      stack.add(Line, `${n}`, { path, ...setting(n, 'a') }, options);
    }
    await apply(stack);
    expect(host.read('/inner/f').split('\n')).to.have.members(text(40, 'a').split('\n'));
  });

  it('are found through the index just as by a scan', () => {
    const words = ['abc', 'abc', 'bca', 'a', 'b', '.', ' '];
    const syntax = String.raw`^ $ ? * + {0} {2} | ( ) (?: (?! (?<! [ ] [^ \ \. \b \s \x61 \u0062 \1 \ca`;
    const joined = (parts: string[]) =>
      fc.array(fc.constantFrom(...parts), { maxLength: 6 }).map((some) => some.join(''));
    const index = new LineIndex(fc.sample(joined(words), 300));
    for (const source of fc.sample(joined([...words, ...words, ...syntax.split(' ')]), 5000)) {
      let pattern: RegExp;
      try {
        pattern = new RegExp(source);
      } catch {
        continue;
      }
      const scanned = upTo(300).filter((n) => pattern.test(index.lines[n]));
      expect(index.matching(pattern).join(), source).to.equal(scanned.join());
    }
  });
});
