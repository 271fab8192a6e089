import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { buildDeb } from '../../../support/host.js';
import { scratch } from '../../../support/scratch.js';

/** Two throwaway keys, `right` and `wrong`. Call `stop` afterwards, to end their agent. */
export function makeKeys() {
  const env = { ...process.env, GNUPGHOME: scratch() };
  const gpg = (...args: string[]) =>
    execFileSync('gpg', ['--batch', '--pinentry-mode=loopback', '--passphrase=', ...args], {
      env,
      stdio: 'pipe',
    });
  for (const name of ['right', 'wrong'])
    gpg('--quick-generate-key', name, 'ed25519', 'sign', 'never');
  return {
    env,
    gpg,
    armored: gpg('--armor', '--export', 'right'),
    binary: gpg('--export', 'right'),
    wrong: gpg('--armor', '--export', 'wrong'),
    stop: () => execFileSync('gpgconf', ['--kill', 'gpg-agent'], { env }),
  };
}

/** A repository for apt in `dir`, with one package in the component `main` of these suites. */
export function buildAptRepository(
  dir: string,
  name: string,
  suites: string[],
  { gpg }: ReturnType<typeof makeKeys>,
  control = '',
) {
  mkdirSync(dir, { recursive: true });
  buildDeb(dir, name, '1.0', control);
  const index = execFileSync('dpkg-scanpackages', ['.'], { cwd: dir, stdio: 'pipe' });
  const digest = createHash('sha256').update(index).digest('hex');
  for (const suite of suites) {
    const at = (path: string) => join(dir, 'dists', suite, path);
    mkdirSync(at('main/binary-all'), { recursive: true });
    writeFileSync(at('main/binary-all/Packages'), index);
    const release = [
      `Suite: ${suite}\nComponents: main\nArchitectures: all\nDate: ${new Date(0).toUTCString()}`,
      `SHA256:\n ${digest} ${index.length} main/binary-all/Packages\n`,
    ];
    writeFileSync(at('Release'), release.join('\n'));
    gpg('--local-user=right', '--output', at('InRelease'), '--clearsign', at('Release'));
  }
}

export const LOGIN = { user: 'deploy', password: 'p@ss"w/rd:1' };

/** Serves `dir` on the loopback address, and again below /private to those who log in. */
export async function serve(dir: string) {
  const requests: string[] = [];
  const authorization = `Basic ${btoa(`${LOGIN.user}:${LOGIN.password}`)}`;
  const server = createServer(({ url = '', headers }, response) => {
    requests.push(url);
    const file = join(dir, url.replace(/^\/private/, ''));
    if (url.startsWith('/private') && headers.authorization !== authorization)
      response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="test"' }).end();
    else if (existsSync(file)) response.end(readFileSync(file));
    else response.writeHead(404).end();
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    requests,
    url: `http://${address}`,
    privateUrl: `http://${LOGIN.user}:${encodeURIComponent(LOGIN.password)}@${address}/private`,
    close: () => server.close().closeAllConnections(),
  };
}
