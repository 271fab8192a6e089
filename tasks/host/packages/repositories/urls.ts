// The URL of a repository. It is kept as text, since parsing would escape `$basearch` and `$(ARCH)`.
import { invalid } from '../../system/errors.js';

/** As a URL has them: with percent signs for escapes. */
export interface Credentials {
  readonly user: string;
  readonly password: string;
}

const USER_INFO = /^([a-z][\w+.-]*:\/\/)([^/]*)@/i;

export function splitUrl(url: string): { address: string; credentials: Credentials | undefined } {
  const [, , info] = USER_INFO.exec(url) ?? [];
  const [user = '', ...rest] = info?.split(':') ?? [];
  const credentials = info === undefined ? undefined : { user, password: rest.join(':') };
  return { address: url.replace(USER_INFO, '$1'), credentials };
}

export function joinUrl(address: string, credentials: Credentials | undefined): string {
  if (!credentials) return address;
  const { user, password } = credentials;
  return address.replace('://', () => `://${user}${password && `:${password}`}@`);
}

export const encodeCredentials = (user: string, password = ''): Credentials => ({
  user: encodeURIComponent(user),
  password: encodeURIComponent(password),
});

export const decodeEscapes = (text: string): string =>
  text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());

/** The same for all spellings of a URL that reach one repository as one user. */
export function canonicalUrl(url: string): string {
  const { address, credentials } = splitUrl(url);
  const who = credentials ? [credentials.user, credentials.password].map(decodeEscapes) : [];
  return JSON.stringify([address.replace(/^file:\/+/, 'file:/').replace(/\/+$/, ''), ...who]);
}

/** No message quotes the URL, which may hold a password. */
export function checkUrl(url: string, isSecret: boolean): void {
  const { address, credentials } = splitUrl(url);
  if (!/^[a-z][a-z\d+.-]*:\/[^\s\p{C}"#]*$/u.test(url) || address.includes(',')) {
    throw invalid(
      'url is not one URL.',
      'Give one such as https://example.org/debian, with white space, quotes, commas and # escaped.',
    );
  }
  if (!credentials) {
    if (!/^[^/]*\/\/[^/]*:[^/]*[^\d/\]][^/\]]*\/.*@/.test(url)) return;
    throw invalid('The password in url holds a slash.', 'Write it as %2F.');
  }
  if (!isSecret)
    throw invalid('url holds credentials, which a plan would show.', 'Wrap it in secret().');
  const parts = [credentials.user, credentials.password].map(decodeEscapes);
  if (parts.some((part) => /\p{C}|^\s|\s$/u.test(part)))
    throw invalid('The credentials in url hold a control character, or start or end with a space.');
}

/** The parts of a secret URL that a tool may quote on their own: its password, or what may be a token. */
export function secretsOf(url: string): string[] {
  const { address, credentials } = splitUrl(url);
  if (!credentials)
    return address
      .split(/[/?&=]/)
      .slice(3)
      .filter((part) => part.length >= 8);
  const password = credentials.password || credentials.user;
  return [password, decodeEscapes(password)];
}
