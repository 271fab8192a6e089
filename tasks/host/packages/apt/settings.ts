// A root's apt.conf may name programs and folders, which apt would take for this machine's. Even
// apt-config runs some of them. So apt never reads those files, and is told only what is harmless.

const SAFE_KEYS = [
  /^APT::(Architectures?(::)?|Default-Release|Install-(Recommends|Suggests)|Sandbox::User)$/i,
  /^APT::(Cache-(Start|Grow|Limit)|Keep-Downloaded-Packages|Machine-ID)$/i,
  /^APT::(NeverAutoRemove|Never-MarkAuto-Sections|Move-Autobit-Sections)::$/i,
  /^APT::Get::(AllowUnauthenticated|(Always|Never)-Include-Phased-Updates)$/i,
  /^Acquire::(Retries|Languages(::)?|Check-(Valid-Until|Date)|(Max|Min)-ValidTime|ForceIPv[46])$/i,
  /^Acquire::(PDiffs|By-Hash|GzipIndexes|Queue-Mode|AllowReleaseInfoChange(::\w+)?)$/i,
  /^Acquire::Allow(Insecure|Weak|DowngradeToInsecure)Repositories$/i,
  /^Acquire::(https?|ftp)::(Proxy(::[\w.-]+)?|Timeout|Pipeline-Depth|Dl-Limit|User-Agent)$/i,
  /^Acquire::https?::(No-Cache|No-Store|Max-Age|AllowRedirect)$/i,
  /^Acquire::https::([\w.-]+::)?(Verify-(Peer|Host)|CaInfo|SslCert|SslKey)$/i,
];
const SAFE_DPKG_OPTION = /^--(force-(overwrite|unsafe-io|confmiss)|path-(in|ex)clude=.*)$/;

const isSafe = (key: string, value: string): boolean =>
  /^DPkg::Options::$/i.test(key)
    ? SAFE_DPKG_OPTION.test(value)
    : SAFE_KEYS.some((pattern) => pattern.test(key));

/** A comment, a text in quotes, a mark, or a word. */
const TOKENS = /\/\*[^]*?\*\/|(?:\/\/|#(?!clear\b|include\b)).*|"([^"\n]*)"|([{};])|([^\s{};"]+)/g;

/** The harmless statements of a file in the format of apt.conf, one for each line, without scopes. */
export function safeSettings(text: string): string[] {
  const lines: string[] = [];
  const scopes: string[] = [];
  let words: string[] = [];
  for (const [, quoted, mark, bare] of text.matchAll(TOKENS)) {
    const word = quoted ?? bare;
    if (word !== undefined) words.push(word);
    if (mark === undefined) continue;
    const [first, second] = words;
    words = [];
    if (mark === '{') scopes.push(first ?? '');
    else if (first === '#clear') {
      if (/^(APT|Acquire)(::[\w.-]+)+$/i.test(second ?? '')) lines.push(`#clear ${second};`);
    } else if (first !== undefined) {
      // A value on its own is an item of a list.
      const [name, value] = second === undefined ? ['', first] : [first, second];
      const key = [...scopes, name].join('::');
      if (isSafe(key, value)) lines.push(`${key} "${value}";`);
    }
    if (mark === '}') scopes.pop();
  }
  return lines;
}
