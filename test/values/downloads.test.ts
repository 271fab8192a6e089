import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { resource } from '../../src/index.js';
import { failure } from '../support/expect.js';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

describe('a download with a Content-Encoding', () => {
  const plain = Buffer.from('published\n'.repeat(50_000));
  const packed = gzipSync(plain);
  const logins: [string, string | undefined][] = [];
  const [first, second] = [0, 1].map(() =>
    createServer(({ url, headers }, response) => {
      logins.push([url!, headers.authorization]);
      if (url === '/moved') response.writeHead(302, { location: `http://${at(second)}/a` }).end();
      else response.writeHead(200, { 'content-encoding': 'gzip' }).end(packed);
    }),
  );
  const at = (server) => `127.0.0.1:${server.address().port}`;
  const read = async (path, digest?) =>
    sha256(await resource.url(`http://me:pw@${at(first)}${path}`, { sha256: digest }).bytes());
  before(() =>
    Promise.all([first, second].map((one) => once(one.listen(0, '127.0.0.1'), 'listening'))),
  );
  beforeEach(() => (logins.length = 0));
  after(() => [first, second].forEach((one) => one.close().closeAllConnections()));

  it('is left as it is sent if the digest is of that', async () => {
    expect(await read('/a', sha256(packed))).to.equal(sha256(packed));
    expect(logins.at(-1)).to.deep.equal(['/a', `Basic ${btoa('me:pw')}`]);
  });

  it('is decoded in one request if the digest is of that, or there is none', async () => {
    expect([await read('/a', sha256(plain)), await read('/a'), logins.length]).to.deep.equal([
      sha256(plain),
      sha256(plain),
      2,
    ]);
  });

  it('is refused if the digest is of neither', () =>
    failure(read('/a', sha256('other')), 'RESOURCE_UNREADABLE', sha256(packed)));

  it('does not take a login to the server that it is redirected to', async () => {
    expect(await read('/moved', sha256(packed))).to.equal(sha256(packed));
    expect(logins.filter(([, login]) => login).map(([url]) => url)).to.deep.equal(['/moved']);
  });
});
