// Names and versions as rpm spells them.
import { invalid } from '../../system/errors.js';
import type { InstallRequest } from '../manager.js';

const ARCHITECTURE =
  /[.:](noarch|x86_64(?:_v\d)?|i[3-6]86|aarch64|armv\d\w*|ppc(?:64(?:le)?)?|s390x?|riscv64|loongarch64)$/;
/** A virtual name may end in brackets, as `perl(JSON::PP)` does. */
const NAME = /^\w[\w.+-]*(\([\w.+:/-]*\))*$/;
const VERSION = /^(?:(\d+):)?(\w[\w.+~^]*)(?:-(\w[\w.+~^]*))?$/;

/** Takes `NAME.ARCH` and `NAME:ARCH` apart. Other dots belong to the name, as in `python3.11`. */
export function splitName(full: string): { name: string; architecture: string | undefined } {
  return { name: full.replace(ARCHITECTURE, ''), architecture: ARCHITECTURE.exec(full)?.[1] };
}

/** One name for all spellings: with an architecture only if that is a foreign one. */
export function withoutNative(full: string, native: string): string {
  const { name, architecture = native } = splitName(full);
  return ['noarch', native].includes(architecture) ? name : `${name}.${architecture}`;
}

export function checkName(full: string): void {
  // dnf would take other text for a file, a pattern, a group or an option.
  if (NAME.test(splitName(full).name) && !full.endsWith('.rpm')) return;
  throw invalid(
    `${JSON.stringify(full)} is not the name of a package.`,
    'Give one name, such as nginx or glibc.i686. A version goes in version, and a file in source.',
  );
}

export function checkVersion(name: string, version: string): void {
  if (VERSION.test(version)) return;
  throw invalid(
    `${JSON.stringify(version)} is not a version of the form [EPOCH:]VERSION[-RELEASE].`,
    `Copy one from dnf list --showduplicates ${name}, or leave it out to accept any.`,
  );
}

/** An epoch or a release that is not declared is don't care. */
export function meetsVersion(installed: string, declared: string): boolean {
  const [, epoch = '0', version, release] = VERSION.exec(installed) ?? [];
  const [, wantedEpoch = epoch, wanted, wantedRelease = release] = VERSION.exec(declared) ?? [];
  if (wanted === undefined) return installed === declared;
  return Number(wantedEpoch) === Number(epoch) && wanted === version && wantedRelease === release;
}

/** The argument by which dnf knows a package of the lists. */
export function specOf({ name: full, version }: InstallRequest): string {
  const { name, architecture } = splitName(full);
  if (version === undefined) return architecture ? `${name}.${architecture}` : name;
  if (name.endsWith(')')) return `${name} = ${version}`;
  if (!architecture) return `${name}-${version}`;
  return `${name}-${version}${version.includes('-') ? '' : '-*'}.${architecture}`;
}
