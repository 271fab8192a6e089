import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect } from 'chai';
import { loadValue } from '../../src/engine/observe/resolve-value.js';
import { apply, destroy, output, plan, resource, secret, t, textOf } from '../../src/index.js';
import { NO_RESOLVER } from '../../src/values/resolve.js';
import { File } from '../../tasks/host/index.js';
import { define } from '../support/define.js';
import { actions, failure } from '../support/expect.js';
import { converge, scratchHost } from '../support/host.js';

describe('textOf', () => {
  const Taker = define({ text: t.string, other: t.string });
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => {
    host = scratchHost();
    Taker.world.clear();
  });
  const taking = (source) => host.stack((s) => s.add(Taker, 'x', { text: textOf(source(s)) }));
  const taken = () => Taker.world.get('x').text;

  const sources = {
    'found content': (s) => output(s.add(File, '/a'), 'contents'),
    'a file': () => resource.file(host.at('a')),
    'a lazy resource': () => resource.lazy(async () => host.read('a')),
    'a resource that a function makes': () =>
      textOf(host.at('a')).map((path) => resource.file(path)),
  };
  for (const [name, source] of Object.entries(sources)) {
    it(`gives the exact text of ${name}, small or large`, async () => {
      for (const text of ['\ufeff é\r\n', ` ${'é'.repeat(200_000)}\n`]) {
        host.put('a', text);
        await converge(taking(source));
        expect(taken()).to.equal(text);
      }
    });
  }

  it('downloads once for a plan and its apply, with or without a digest', async () => {
    let requests = 0;
    const server = createServer((_, response) => (requests++, response.end('body\n')));
    await new Promise<void>((done) => server.listen(0, '127.0.0.1', done));
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    try {
      for (const options of [{}, { sha256: createHash('sha256').update('body\n').digest('hex') }]) {
        Taker.world.clear();
        await apply(await plan(taking(() => resource.url(url, options))));
        expect(taken()).to.equal('body\n');
      }
      expect(requests).to.equal(2);
    } finally {
      server.close().closeAllConnections();
    }
  });

  it('is a secret if its source is, or turns out to be', async () => {
    host.put('a', 'pin');
    for (const source of [
      () => secret(resource.file(host.at('a'))),
      () => resource.lazy(async () => secret('pin')),
      (s) => output(s.add(File, '/a', { contents: secret('pin') }), 'contents'),
    ]) {
      const { steps } = await plan(taking(source));
      expect(steps[0].changes[0].expected).to.eql({ $: 'secret' });
    }
  });

  it('is unknown until its source is written', async () => {
    const stack = taking((s) => output(s.add(File, '/a', { contents: 'new' }), 'contents'));
    expect((await plan(stack)).steps[1].changes[0].expected).to.eql({ $: 'unknown' });
    await converge(stack);
    expect(taken()).to.equal('new');
  });

  it('refuses what is not text', async () => {
    await failure(() => textOf(1 as any), 'INVALID_VALUE', 'textOf() takes');
    await failure(
      plan(taking(() => resource.bytes(Buffer.from([255])))),
      'OUTPUT_COERCED',
      'UTF-8',
    );
  });

  it('fails a plan on a missing file, but no destroy', async () => {
    host.put('a', 'x');
    const text = textOf(resource.file(host.at('a')));
    const stack = host.stack((s) => s.add(File, '/b', { contents: text }));
    await apply(stack);
    rmSync(host.at('a'));
    await failure(plan(stack), 'RESOURCE_UNREADABLE');
    expect(actions(await destroy(stack))).to.eql(['delete host.File//b']);
  });

  it('is read in a value that belongs to no task', async () => {
    const value = ['a', undefined, 'b'].map((text) => textOf(resource.lazy(async () => text)));
    const { resolved } = await loadValue('v', value, NO_RESOLVER, new AbortController().signal);
    const [a, pending, b] = resolved.values.v as unknown[];
    expect([a, typeof pending, b]).to.eql(['a', 'object', 'b']);
  });
});
