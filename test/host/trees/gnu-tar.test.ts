import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import { Archive } from '../../../tasks/host/index.js';
import { readTar } from '../../../tasks/host/trees/tar/read-tar.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** Runs a script that leaves an archive at `$A`. */
function packed(script: string, cwd = scratch()) {
  const source = join(scratch(), 'a.tar');
  execFileSync('sh', ['-ec', script], { cwd, env: { ...process.env, A: source }, stdio: 'pipe' });
  return { source, sha256: sha256(fs.readFileSync(source)) };
}

/** All that tar restores. A directory that no entry names has the time of the test. */
function snapshot(folder: string) {
  const paths = tree(folder).filter((path) => path !== '.trueup-archive.json');
  return paths.map((path) => {
    const [real, stats] = [join(folder, path), fs.lstatSync(join(folder, path), { bigint: true })];
    const holds = stats.isFile() ? sha256(fs.readFileSync(real)) : '';
    const target = stats.isSymbolicLink() ? fs.readlinkSync(real) : '';
    const time = stats.mtimeMs > Date.UTC(2020, 0) ? 'now' : stats.mtime.toISOString().slice(0, 19);
    return [path, stats.mode.toString(8), time, holds, target].join(' ');
  });
}

describe('an archive, beside GNU tar', () => {
  let host: ReturnType<typeof scratchHost>;
  let files: string;
  before(function () {
    needs(this, ['tar'], { root: true });
    const long = `${'d'.repeat(90)}/${'é'.repeat(40)}`;
    const script = `mkdir -p app/bin app/empty app/tmp app/shared app/sealed odd/${long}
      echo run > app/bin/run; echo a > app/a; : > app/none; echo s > app/sealed/s
      head -c 1100000 /dev/zero > app/large; ln app/large app/large2; ln app/a app/hard
      ln -s bin/run app/link; ln -s /etc/missing app/out; ln -P app/link app/link2
      echo l > odd/${long}/f; ln -s ${long}/../${long}/f odd/far; ln odd/${long}/f odd/zhard
      for name in "$(printf 'new\\nline ')" 'back\\slash' ' 1' 007 __proto__ -rf; do
        echo n > "odd/$name"; done
      chmod 750 app/bin app/bin/run; chmod 400 app/a; chmod 1777 app/tmp; chmod 2775 app/shared
      chmod 555 app/sealed; find . -exec touch -hd '2001-02-03 04:05:06.9999' {} +
      touch -d '1960-01-01' odd/007; touch -d @0 app/none`;
    execFileSync('sh', ['-ec', script], { cwd: (files = scratch()) });
  });
  beforeEach(() => (host = scratchHost()));
  const archive = (props) => host.stack((s) => s.add(Archive, '/opt/app', props));

  const again = 'tar -rf $A --mtime=@99 --transform';
  const cases: [title: string, script: string, strip?: number][] = [
    ['the GNU format', 'tar -czf $A --format=gnu --sort=name app odd'],
    ['the pax format', 'tar -czf $A --format=pax --sort=name app odd'],
    ['the V7 format', 'tar -cf $A --format=v7 app'],
    ['the prefix of the ustar format', 'tar -cf $A --format=ustar odd/d*'],
    ['a global header', 'tar -cf $A -H pax --pax-option=mtime=77,comment=c app/a'],
    ['an incremental dump', 'tar -cf $A -G app/bin'],
    ['./ as one directory to strip', 'tar -cf $A -C app .', 1],
    ['./ and one more', 'tar -cf $A ./app', 2],
    ['dots and doubled slashes', 'tar -cf $A --transform=s,/,//./, app/bin app/a app/hard', 2],
    ['a file twice', `tar -cf $A app/a app/hard; ${again}=s,bin/run,a, app/bin/run`],
    ['a file that is given twice', 'tar -cf $A app/a app/a app/bin app/bin'],
    ['a link and then a file', `tar -cf $A app/link; ${again}=s,app/a,app/link, app/a`],
    ['a file and then a link', `tar -cf $A app/a; ${again}=s,link,a, app/link`],
    ['a directory after what is in it', 'tar -cf $A --no-recursion app/sealed/s app/sealed'],
    ['a lone block of zeros', '(tar -cb1 app/a | head -c 1536; tar -c app/bin) > $A'],
    ['a second archive after the end', 'tar -cf $A app/a; tar -cf - app/bin >> $A'],
    [
      'gzip in two parts',
      '(tar -c app | head -c 999 | gzip; tar -c app | tail -c +1000 | gzip) >$A',
    ],
  ];
  for (const [title, script, strip = 0] of cases) {
    it(`makes the same of ${title}`, async () => {
      const [props, expected] = [packed(script, files), scratch()];
      const argv = ['-xf', props.source, `--strip-components=${strip}`, '-C', expected];
      execFileSync('tar', argv, { stdio: 'pipe' });
      await converge(archive({ ...props, strip }));
      expect(snapshot(host.at('/opt/app')))
        .to.deep.equal(snapshot(expected))
        .and.not.eql([]);
    });
  }

  const sparse = 'truncate -s 1M f; echo x >> f; tar -cSf $A f';
  const latin1 = "$(printf 'caf\\351')";
  const refusals: [script: string, words: string][] = [
    [`${sparse} -H gnu`, '"f", which is a sparse file'],
    [`${sparse} -H pax`, '"f", which is a sparse file'],
    [`${sparse} -H pax --sparse-version=0.0`, '"f", which is a sparse file'],
    [`touch ${latin1}; tar -cf $A .`, 'not UTF-8'],
    [`ln -s ${latin1} l; tar -cf $A -H pax l`, 'not UTF-8'],
    [`touch f; tar -cf $A --transform=s,f,${'n'.repeat(256)}, f`, 'over 255 bytes'],
    ['mkdir d; touch f; tar -cf $A --transform=s,f,d, d f', 'both as a directory'],
    [`touch "$(printf 'a\\n%0100d' 0)"; tar -cf $A -H pax .`, 'line break'],
    ['seq 999 > f; tar -cf - f | head -c 1024 > $A', 'Truncated'],
    ['seq 99999 > f; tar -czf - f | head -c 99999 > $A', 'unexpected end'],
    [': > $A', 'not a tar.gz'],
  ];
  it('refuses whole what it cannot make the same of', async () => {
    for (const [script, words] of refusals)
      await failure(apply(archive(packed(script))), 'INVALID_VALUE', words);
    expect(tree(host.root)).to.deep.equal([]);
  });

  it('reads a long name with a character that two chunks share', async () => {
    const long = `${'é'.repeat(100)}/`.repeat(4) + 'f';
    const bytes = fs.readFileSync(
      packed(`tar -cf $A -H gnu --transform=s,a$,${long}, app/a`, files).source,
    );
    const cut = bytes.indexOf('é', 1024) + 1;
    const names: string[] = [];
    for await (const { name } of readTar(
      Readable.from([bytes.subarray(0, cut), bytes.subarray(cut)]),
    ))
      names.push(name);
    expect(names).to.deep.equal([`app/${long}`]);
  });

  it('names the files that strip leaves out', async () => {
    const props = packed('mkdir d; touch README d/f; tar -cf $A README d');
    expect(messages(await converge(archive({ ...props, strip: 1 })))).to.match(/left out: README/);
  });

  describe('in a folder that release 0.1 unpacked with ./ and strip', () => {
    const release = (text) => packed(`mkdir app; echo ${text} > app/f; tar -cf $A --mtime=@9 .`);
    const layout = () => tree(host.at('/opt/app')).slice(1);
    let first;
    beforeEach(() => {
      first ??= release('1');
      host.put('/opt/app/f', '1\n');
      const entries = [['f', `file ${host.mode('/opt/app/f')} ${sha256('1\n')}`]];
      const manifest = { format: 1, strip: 1, exclude: [], sha256: first.sha256, entries };
      host.put('/opt/app/.trueup-archive.json', JSON.stringify(manifest));
    });

    it('moves no file in a repair or an upgrade, and says how to get that layout elsewhere', async () => {
      expect((await converge(archive({ ...first, strip: 1 }))).steps).to.deep.equal([]);
      host.put('/opt/app/f', 'edited');
      for (const props of [first, release('2')]) {
        const result = await converge(archive({ ...props, strip: 1 }));
        expect([layout(), messages(result).includes('strip to 2')]).to.deep.equal([['f'], true]);
      }
    });

    it('counts as tar does once strip has changed, and restores the times', async () => {
      await converge(archive({ ...first, strip: 2 }));
      expect([layout(), host.stat('/opt/app/f').mtimeMs]).to.deep.equal([['f'], 9000]);
      await converge(archive({ ...first, strip: 1 }));
      expect(layout()).to.deep.equal(['app', 'app/f']);
    });
  });
});
