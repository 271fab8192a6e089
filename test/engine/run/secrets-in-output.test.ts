// Real programs print a secret and fail. What the caller then gets must not give it away.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { inspect } from 'node:util';
import { expect } from 'chai';
import { Redactor } from '../../../src/engine/run/redactor.js';
import { apply, interpolate, plan, resource, secret } from '../../../src/index.js';
import { Command, File } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { needs, scratchHost } from '../../support/host.js';

const token = (seed: unknown) => createHash('sha256').update(String(seed)).digest('base64url');
const LONG = token(1) + token(2) + token(3);
const ODD = `p@ss w0rd/'"\\$&<é>+%41!`;

describe('a secret that a failing command prints', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));

  /** Runs a script with the secret in `$S`. Returns the output as the error has it. */
  async function printed(
    script: string,
    value = 'unused-secret',
    declare = (_) => {},
    options = {},
  ) {
    const events: unknown[] = [];
    const stack = host.stack((s) => {
      const argv = ['bash', '-c', `${script}; exit 1`];
      s.add(Command, 'print', { argv, env: { S: secret(value) }, creates: '/never' });
      declare(s);
    });
    const run = apply(stack, { ...options, onEvent: (event) => events.push(event) });
    const error = await failure(run, 'TASK_FAILED');
    expect(events.find((event: any) => event.type === 'failed')).to.have.nested.property(
      'error.detail',
      error.detail,
    );
    return error.detail.replace('bash exited with 1.\n', '');
  }

  const onlyMasks = /^(\s*\(secret\))+(\s*Cg==|\s*0a|\s*o=|\s*K|\s*[\da-f]{6,8})?$/;
  const encoders = [
    'printf %s "$S" | base64',
    'echo "$S" | base64',
    'echo "u:$S" | base64 -w 64',
    'printf %s "use:$S" | base64 -w 7',
    'printf %s "$S" | base64 | sed "s/^/   /; s/$/\\r/"',
    'printf %s "$S" | base64 | tr +/ -_ | tr -d =',
    'printf %s "$S" | od -An -tx1',
    'printf %s "$S" | od -An -tx1 | tr -d " " | tr a-f A-F',
    'printf %s "$S" | od -Ax -tx1z',
    'printf %s "$S" | od -x',
    'printf %s "$S" | od -c',
    'printf %q "$S"',
    'printf %s "$S" | fold -w 5',
  ];
  for (const script of encoders) {
    it(`is masked after ${script}`, async () => {
      for (const value of [LONG, ODD, 'hunter2'])
        expect(await printed(script, value), value).to.match(onlyMasks);
    });
  }

  it('is masked in both columns of xxd and hexdump', async function () {
    needs(this, ['xxd', 'hexdump']);
    for (const dump of ['xxd', 'xxd -u -g1', 'xxd -p', 'hexdump -C', 'hexdump'])
      expect(await printed(`printf %s "$S" | ${dump}`, LONG), dump).to.match(onlyMasks);
  });

  it('is masked in the trace of a shell', async () => {
    expect(await printed('set -x; : "$S"; set +x', "it's a b")).to.include(": '(secret)'");
  });

  it('is masked however short it is, when it is glued to a flag', async () => {
    for (const value of ['hunter2', 'abcd', 'x7'])
      expect(await printed('echo mysql -p$S db', value)).to.equal('mysql -p(secret) db');
    expect(await printed('echo user${S}_1', 'hunter2')).to.equal('user(secret)_1');
  });

  it('is left if it is one punctuation mark, which any text may hold', async () => {
    expect(await printed('echo "Host * in /etc/*.conf"', '*')).to.equal('Host * in /etc/*.conf');
    for (const value of ['7', '*!']) expect(await printed('echo "$S"', value)).to.equal('(secret)');
  });

  it('is masked when only its start, its end or its middle is left', async () => {
    for (const cut of [
      'head -c 7',
      'tail -c 7',
      'cut -c 30-50',
      'fold -w 40',
      'base64 | tail -n 2',
    ])
      expect(await printed(`printf %s "$S" | ${cut}`, LONG), cut).to.match(onlyMasks);
  });

  it('is masked in the last lines of a long encoding, which are all that an error keeps', async () => {
    const key = Array.from({ length: 60 }, (_, n) => `${n}: ${token(n)}`).join('\n');
    expect(await printed('printf %s "$S" | base64', key)).to.match(onlyMasks);
  });

  const lines = (count: number) =>
    Array.from({ length: count }, (_, n) => `key${n} = ${token(n)}\npin=${n}x\n`).join('');
  const quote = 'echo before; sed -n 8001p source; sed -n 8004p source; echo after';

  for (const [size, count] of [
    ['256 KiB', 5000],
    ['the index', 70_000],
  ] as const) {
    it(`is masked as a line of a file that is larger than ${size}`, async () => {
      host.put('source', lines(count));
      const contents = secret(resource.file(host.at('source')));
      expect(await printed(quote, undefined, (s) => s.add(File, '/copy', { contents }))).to.match(
        /^before(\n\(secret\)){1,2}\nafter$/,
      );
    });
  }

  it('is masked as a line of a large download', async () => {
    host.put('source', lines(5000));
    const server = createServer((_, response) => response.end(lines(5000)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    const add = (s) => s.add(File, '/copy', { contents: secret(resource.url(url)) });
    const told = await printed(quote, undefined, add).finally(() => server.close());
    expect(told).to.match(/^before(\n\(secret\)){1,2}\nafter$/);
  });

  const unreached: [string, object, object][] = [
    ['target leaves out', {}, { target: 'print' }],
    ['exclude leaves out', {}, { exclude: 'host.File' }],
    ['is ignored', { lifecycle: 'Ignore' }, {}],
  ];
  for (const [why, taskOptions, options] of unreached) {
    it(`is masked when it belongs to a task that ${why}`, async () => {
      host.put('source', `${token('file')}\n`);
      const declare = (s) => {
        s.add(File, '/a', { contents: interpolate`pw=${secret(token('a'))}` }, taskOptions);
        s.add(File, '/b', { contents: secret(resource.file(host.at('source'))) }, taskOptions);
      };
      const told = await printed(`echo ${token('a')} and; cat source`, undefined, declare, options);
      expect(told).to.equal('(secret) and\n(secret)');
    });
  }

  it('is masked when its task is yet to be read, or when only a named output holds it', async () => {
    const stack = host.stack((s) => {
      const unless = ['sh', '-c', `echo ${token('a')} ${token('b')}; kill -9 $$`];
      const after = s.add(Command, 'check', { shell: 'true', unless });
      s.add(File, '/a', { contents: secret(token('a')) }, { after });
      s.output('b', secret(token('b')));
    });
    await failure(plan(stack), 'TASK_FAILED', '\n(secret) (secret)');
  });

  it('leaves the plain parts of an interpolated script in sight', async () => {
    const shell = interpolate`true ${secret(LONG)}; cat ./no/such/schema.sql`;
    const stack = host.stack((s) => s.add(Command, 'load', { shell, creates: '/never' }));
    await failure(apply(stack), 'TASK_FAILED', './no/such/schema.sql');
  });

  it('is not looked for by a plan that has nothing to show', async () => {
    let reads = 0;
    const stack = host.stack((s) => {
      s.add(File, '/a', { contents: 'plain' });
      s.add(File, '/b', { contents: secret('x').map((text) => text + reads++) });
    });
    host.put('a', 'plain');
    await plan(stack, { target: '/a' });
    expect(reads).to.equal(0);
  });
});

describe('a redactor', () => {
  const mask = (value: unknown, text: string) => {
    const redactor = new Redactor();
    redactor.learn(value);
    return redactor.text(text);
  };
  const json = (text: string) => JSON.stringify(text).slice(1, -1);
  const spellings: Record<string, (text: string) => string> = {
    'a form': (text) => new URLSearchParams({ text }).toString().slice(5),
    'a URL in lower case': (text) =>
      encodeURIComponent(text).replace(/%../g, (x) => x.toLowerCase()),
    'JSON in JSON': (text) => json(json(text)),
    'JSON with escapes for all': (text) =>
      text.replace(/\W/g, (x) => `\\u${x.charCodeAt(0).toString(16).padStart(4, '0')}`),
    'inspected text': (text) => inspect(text).slice(1, -1),
    'shell quotes': (text) => text.replaceAll("'", `'"'"'`),
    SQL: (text) => text.replaceAll("'", "''"),
    XML: (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll("'", '&#39;'),
    'base64 in a URL': (text) => encodeURIComponent(Buffer.from(text).toString('base64')),
    'wrapped base64 in JSON': (text) =>
      json(execFileSync('base64', ['-w', '10'], { input: text }).toString().trim()),
    'an array in C': (text) => [...Buffer.from(text)].map((x) => `0x${x.toString(16)}`).join(', '),
    'coloured text': (text) => text.replace(/w0|\+/g, '\x1b[01;31m$&\x1b[m'),
    'hex with colons': (text) => Buffer.from(text).toString('hex').replace(/..\B/g, '$&:'),
  };
  for (const [name, spell] of Object.entries(spellings)) {
    it(`masks a secret in ${name}, and nothing around it`, () => {
      expect(mask(ODD, `où: ${spell(ODD)} — non`)).to.equal('où: (secret) — non');
    });
  }

  it('leaves words that only resemble a part of a secret', () => {
    const text = 'Wrong password for https://example.org, index 7x7';
    expect(mask(['password123', 'https://user:pw@db', 'x7'], text)).to.equal(text);
  });

  it('leaves its own mask as it is', () => {
    expect(mask('secret', mask('secret', 'a secret'))).to.equal('a (secret)');
  });

  it('masks text that repeats itself without comparing it over and over', () => {
    expect(mask('a'.repeat(200_000), 'a'.repeat(400_000))).to.equal('(secret)');
  });
});
