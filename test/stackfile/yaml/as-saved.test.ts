import { expect } from 'chai';
import { readStackFile } from '../../../src/index.js';
import { mistakes, read, sample, saved } from '../support.js';

const fieldsOf = async (stack) => JSON.parse(JSON.stringify((await stack).tasks[0]));

describe('a stack file as people save it', () => {
  const clean = sample('text: |', '  é', '  b', 'tags: { a: x, b: y }');
  const utf16 = Buffer.from(`\ufeff${clean.replaceAll('\n', '\r\n')}`, 'utf16le');
  const wanted = { name: 'a', text: 'é\nb\n', level: 3, tags: { a: 'x', b: 'y' } };
  const variants = {
    'a BOM': `\ufeff${clean}`,
    'UTF-16 and CRLF': utf16,
    'big-endian UTF-16': Buffer.from(utf16).swap16(),
    'empty documents': `---\n# none\n---\n${clean}...\n---\n`,
    'anchors and merge keys': `x-tags: &tags { a: x, b: z }\n${clean.replace('a: x, b: y', 'b: y, <<: *tags')}`,
  };
  for (const [what, text] of Object.entries(variants))
    it(`reads ${what}`, async () => expect(await fieldsOf(read(text))).to.eql(wanted));

  it('reads JSON, whose numbers are never ambiguous, and refuses comments in it', async () => {
    const json =
      '{\n\t"$schema": "s.json", "name": "s",\n\t"tasks": [{ "type": "file.Sample", "name": "a", "fields": { "any": {\n"a": 1.0 } } }]\n}';
    expect((await fieldsOf(readStackFile(saved(json, 's.json')))).any).to.eql({ a: 1 });
    const commented = saved(json.replace('"a": 1', '// note\n"a": 1'), 's.json');
    expect((await mistakes(readStackFile(commented)))[0]).to.match(
      /^4:1 LOAD_FAILED .*no comments/,
    );
  });

  const readings: [string, unknown][] = [
    ['mode: 0644', '0644'],
    ['mode: 644', '644'],
    ['mode: 0o600', '0o600'],
    ['text: 1.10', '1.10'],
    ['text: no', 'no'],
    ['text: 012345678901234567890', '012345678901234567890'],
    ['text: 2026-01-02', '2026-01-02'],
    ['flag: no', false],
    ['flag: On', true],
    ['level: 0x10', 16],
    ['ratio: 1.10', 1.1],
    ['size: 1', 1],
    ['size: 2', '2'],
    ['amount: 0.5', 0.5],
    ['amount: 9007199254740993', '9007199254740993'],
    [
      'spec: { defaultMode: 0644, at: 12:30, n: -1.5, s: !!str 1 }',
      { defaultMode: 420, at: '12:30', n: -1.5, s: '1' },
    ],
    ['flag: ~', undefined],
  ];
  for (const [line, value] of readings) {
    it(`reads ${line} as ${JSON.stringify(value)}`, async () =>
      expect((await fieldsOf(read(sample(line))))[line.split(':')[0]]).to.eql(value));
  }

  const refusals: [string, string][] = [
    ['mode: 420', 'mode may be octal or decimal'],
    ['level: 010', 'level starts with a zero'],
    ['level: 9007199254740993', 'level is beyond 2^53'],
    ['text: ~', 'text is ~'],
    ['mode:', 'mode is empty'],
    ['body:', 'body is empty'],
    ['flag: "false"', 'flag must be true or false'],
    ['spec: { version: 1.10 }', 'spec.version may be text or a number'],
    ['spec: { commit: 12e34 }', 'spec.commit may be text or a number'],
    ['spec: { country: NO }', 'spec.country may be text or a boolean'],
    ['spec: { pin: 0123 }', 'spec.pin starts with a zero'],
    ['tags: { a: x, a: y }', 'a is given twice'],
    ['text: ${{ var a }}', 'placeholder }} outside $text'],
    ['text: { $text: "${{ var.a }}" }', 'Placeholder 1 of text'],
    ['text: {{ a }}', '{{ template }}'],
    ['tags: { a: x,hunter2 }', 'a key has no value'],
    ['tags: token=hunter2', 'tags must be an object'],
    ['password: { $secret: hunter2 }', '$secret takes another directive'],
    ['password: *hunter2', 'no anchor'],
    ['password: !hunter2 x', 'tag'],
    ['password: hunter2: x', 'a value holds ": "'],
    ['password: { $env: EMPTY }', 'EMPTY is empty'],
    ['level: { $env: WORD }', 'level must be a whole number'],
    ['password:hunter2: x', 'this key is not a field'],
  ];
  for (const [line, words] of refusals) {
    it(`refuses ${line} at its line, and quotes no value`, async () => {
      const found = await mistakes(read(sample(line), { env: { EMPTY: '', WORD: 'hunter2' } }));
      expect(found).to.have.length(1);
      expect(found[0])
        .to.match(/^6:\d+ /)
        .and.include(words)
        .and.not.include('hunter2');
    });
  }

  const bomb = Array.from({ length: 30 }, (_, i) => `x-${i + 1}: &a${i + 1} [*a${i}, *a${i}]\n`);
  const tower = Array.from({ length: 200 }, (_, i) => `x-${i + 1}: &a${i + 1} [*a${i}]\n`);
  const whole: [string, () => string | Buffer, string][] = [
    ['an alias bomb', () => `x-0: &a0 [1]\n${bomb.join('')}`, 'a million values'],
    ['deep nesting', () => '['.repeat(5e6), '150 levels'],
    ['deep nesting by aliases', () => `x-0: &a0 [1]\n${tower.join('')}`, '150 levels'],
    ['a huge file', () => Buffer.alloc(17 * 2 ** 20, 'a'), '16 MiB'],
    ['Latin-1', () => Buffer.from(clean, 'latin1'), 'Save it as UTF-8'],
    ['an empty file', () => '# nothing\n', 'holds no stack'],
    ['a file of another kind', () => 'name: app\nversion: 1\n', 'not a stack file'],
    ['a manifest', () => 'apiVersion: v1\nkind: Pod\n', 'Kubernetes manifest'],
    ['a second document', () => `${clean}---\n${clean}`, 'only one document'],
    [
      'a newer format',
      () => 'format: 2\nsteps: []',
      'format 2, and this trueup reads only format 1. Upgrade',
    ],
  ];
  for (const [what, text, words] of whole) {
    it(`refuses ${what}`, async () => {
      expect((await mistakes(read(text()))).join())
        .to.include('LOAD_FAILED')
        .and.include(words);
    });
  }
});
