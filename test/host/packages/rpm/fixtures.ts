import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchHost } from '../../../support/host.js';
import { scratch } from '../../../support/scratch.js';

export const RPM_TOOLS = ['dnf', 'rpm', 'rpmbuild', 'createrepo_c'];

/** Debian's rpm keeps a database in the home directory, so each call gets a scratch one. */
export const runRpmTool = (program: string, args: string[], env = {}) =>
  execFileSync(program, args, {
    env: { ...process.env, HOME: scratch(), ...env },
    encoding: 'utf8',
    stdio: 'pipe',
  });

/**
 * Builds one .rpm into `dir` for each entry, in one run. An entry has more lines for the spec. Each
 * package ships /usr/share/NAME/VERSION and the configuration file /etc/NAME.conf, except for kernels.
 */
export function buildRpms(
  dir: string,
  version: string,
  packages: Record<string, string>,
  arch = 'noarch',
) {
  const top = scratch();
  const all = Object.entries(packages).map(([name, lines]) => ({
    name,
    lines: lines.replace(/^%dir .*/m, ''),
    dir: /^%dir .*/m.exec(lines)?.[0] ?? '',
    conf: name.startsWith('kernel') ? '' : `/etc/${name}.conf`,
  }));
  const spec = [
    `Name: fixtures\nVersion: ${version}\nRelease: 1\nSummary: test\nLicense: MIT\n%description`,
    ...all.map(
      ({ name, lines }) => `%package -n ${name}\nSummary: test\n${lines}\n%description -n ${name}`,
    ),
    '%install\ncd %{buildroot}; mkdir etc',
    ...all.map(({ name }) => `mkdir -p usr/share/${name}; : > usr/share/${name}/${version}`),
    ...all.map(({ conf }) => conf && `echo ${version} > .${conf}`),
    ...all.map(
      ({ name, conf, dir }) =>
        `%files -n ${name}\n/usr/share/${name}\n${dir}\n${conf && `%config ${conf}`}`,
    ),
  ];
  writeFileSync(join(top, 'spec'), spec.join('\n'));
  const macros = [
    ...[`_topdir ${top}`, `_tmppath ${top}`, `_rpmdir ${dir}`, '__os_install_post %{nil}'],
    '_build_name_fmt %%{NAME}-%%{VERSION}.%%{ARCH}.rpm',
  ];
  const defines = macros.flatMap((macro) => ['--define', macro]);
  runRpmTool('rpmbuild', ['-bb', '--quiet', `--target=${arch}`, ...defines, join(top, 'spec')]);
}

export const indexRpms = (dir: string) =>
  runRpmTool('createrepo_c', ['--quiet', '--no-database', dir]);

/** A scratch root with dnf's configuration, and with `repo` as a repository if it is given. */
export function dnfHost(repo?: string, database = '/var/lib/rpm') {
  const host = scratchHost();
  host.put('/etc/dnf/dnf.conf', '[main]\ninstallonly_limit=2\n');
  if (repo) host.put('/etc/yum.repos.d/base.repo', `[base]\nname=base\nbaseurl=file://${repo}\n`);
  const rpm = (...args: string[]) =>
    runRpmTool('rpm', [`--root=${host.root}`, `--dbpath=${database}`, '--noplugins', ...args]);
  const fileOf = (start: string) =>
    join(
      repo!,
      readdirSync(repo!).find((one) => one.startsWith(start))!,
    );
  return {
    ...host,
    /** Installs packages as somebody else would. Each is the start of a file's name. */
    preinstall: (...names: string[]) => rpm('--install', '--oldpackage', ...names.map(fileOf)),
    installed: () =>
      rpm('-qa', '--queryformat=%{NAME}-%{VERSION} ').split(' ').filter(Boolean).sort().join(' '),
  };
}
