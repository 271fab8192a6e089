import { expect } from 'chai';
import { proxyFor } from '../../../tasks/kubernetes/client/proxy.js';

describe('the proxy for a cluster', () => {
  const rows: [server: string, noProxy: string, proxied: boolean][] = [
    ['api.a.test', '', true],
    ['localhost:6443', '', false],
    ['127.0.0.2', '', false],
    ['[::1]', '', false],
    ['api.a.test', 'b.test, *', false],
    ['api.a.test', ' A.test ', false],
    ['a.test', 'a.test', false],
    ['a.test', '.a.test,*.a.test', true],
    ['api.a.test', '*.a.test', false],
    ['data.test', 'a.test', true],
    ['a.test', 'a.test:443', false],
    ['a.test:6443', 'a.test:443,:6443', true],
    ['192.0.2.9', '192.0.2.0/24', false],
    ['192.0.2.9', '192.0.2.0/29,192.0.2.0/99,192.0.2.0/,2001:db8::/32', true],
    ['192.0.2.9:6443', '192.0.2.9:6443', false],
    ['[2001:db8::1]', '2001:db8::/32', false],
    ['[2001:db8::1]', '[2001:db8:0::1]:443', false],
  ];
  for (const [server, no_proxy, proxied] of rows) {
    it(`is ${proxied ? 'used' : 'not used'} for ${server} with no_proxy=${no_proxy}`, () => {
      const proxy = proxyFor(`https://${server}`, { https_proxy: 'p.test:3128', no_proxy });
      expect(proxy).to.equal(proxied ? 'http://p.test:3128' : undefined);
    });
  }

  it('goes by the scheme of the server, and prefers the upper case', () => {
    const env = { HTTPS_PROXY: 'socks5://upper.test', https_proxy: 'lower.test' };
    expect(['https', 'http'].map((scheme) => proxyFor(`${scheme}://a.test`, env))).to.eql([
      'socks5://upper.test',
      undefined,
    ]);
  });
});
