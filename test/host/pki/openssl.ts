import { execFileSync, spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { existsSync } from 'node:fs';
import { Certificate, Keypair } from '../../../tasks/host/index.js';
import { scratchHost } from '../../support/host.js';

export const CA = ['basicConstraints=critical,CA:true', 'keyUsage=critical,keyCertSign,cRLSign'];

interface Made {
  subject?: string;
  issuer?: string;
  days?: number;
  extensions?: string[];
  keyType?: string;
  args?: string[];
}

/** A scratch host with certificates that the real openssl makes, as /NAME.crt and /NAME.key. */
export function opensslHost() {
  const host = scratchHost();
  const openssl = (...args: string[]) =>
    execFileSync('openssl', args, { cwd: host.root, encoding: 'utf8', stdio: 'pipe' });
  const show = (name: string, ...args: string[]) =>
    openssl('x509', '-in', `${name}.crt`, '-noout', ...args);
  return {
    ...host,
    openssl,
    show,
    /** It lasts ten days unless `days` says otherwise, and so is due for renewal. */
    make(name: string, made: Made = {}) {
      const { subject = `/CN=${name}`, issuer, days = 10, extensions = [], args = [] } = made;
      if (!existsSync(host.at(`/${name}.key`))) {
        const options = { namedCurve: 'P-256', modulusLength: 2048 };
        const { privateKey } = generateKeyPairSync((made.keyType ?? 'ec') as 'ec', options);
        host.put(`/${name}.key`, privateKey.export({ type: 'pkcs8', format: 'pem' }));
      }
      const head = '[req]\ndistinguished_name=dn\nstring_mask=default\n[dn]\n[v3]\n';
      host.put('/openssl.cnf', `${head}${extensions.join('\n')}\n`);
      openssl(
        ...['req', '-x509', '-config', 'openssl.cnf', '-utf8', '-subj', subject, ...args],
        ...['-key', `${name}.key`, '-out', `${name}.crt`, '-days', String(days)],
        ...(extensions.length > 0 ? ['-extensions', 'v3'] : []),
        ...(issuer ? ['-CA', `${issuer}.crt`, '-CAkey', `${issuer}.key`] : []),
      );
    },
    /** All that openssl shows of it, with the bytes of its names, but for what every issue has anew. */
    describe: (name: string) =>
      show(
        name,
        ...['-text', '-nameopt', 'dump_all,dump_der,sep_comma_plus'],
        ...['-certopt', 'no_serial,no_validity,no_sigdump,ext_dump'],
      ),
    /** What openssl says of the certificate, with the rest of its file as the chain. */
    verify(name: string, root: string, args = ['-x509_strict']) {
      const files = ['-CAfile', `${root}.crt`, '-untrusted', `${name}.crt`, `${name}.crt`];
      const argv = ['verify', '-check_ss_sig', ...args, ...files];
      const { stdout, stderr } = spawnSync('openssl', argv, { cwd: host.root, encoding: 'utf8' });
      return (stderr + stdout).replace(`${name}.crt: `, '').trim();
    },
    /** A stack with a certificate and its key for each name. `issuer` is one of the names before. */
    declare: (all: Record<string, any>) =>
      host.stack((s) => {
        const tasks = {};
        for (const [name, { issuer, key = name, ...props }] of Object.entries(all)) {
          tasks[name] = s.add(Certificate, `/${name}.crt`, {
            key: s.add(Keypair, `/${key}.key`, { mode: null }),
            issuer: tasks[issuer],
            commonName: name,
            ...props,
          });
        }
      }),
  };
}
