import { TrueupError } from '../../core/errors.js';
import { formatSite } from '../../core/site.js';
import { suggest } from '../../core/text.js';
import { ErrorCollector } from './error-collector.js';
import { isNull, shownKey, type YamlMap, type YamlNode, type YamlScalar } from '../yaml/nodes.js';
import type { ValueReader } from './read-value.js';
import type { OtherStackRequest } from './composition/other-stack-request.js';
import { FLAG } from '../format/fields.js';
import { isIgnoredKey } from './variable-files.js';

export const VARIABLE_NAME = /^[A-Za-z_][\w-]*$/;

/** Reports a key that cannot name a variable. */
export function isVariableName(errors: ErrorCollector, key: YamlScalar): boolean {
  if (VARIABLE_NAME.test(key.text) && !isIgnoredKey(key.text)) return true;
  const hint = 'Use letters, digits, dashes and underscores. Start with a letter, but not with x-.';
  errors.add(key, `${shownKey(key.text)} cannot name a variable.`, hint);
  return false;
}

/** Fills the context's variables: from `given` or the `$outputOf` that asks for the stack, else from the files, else by their defaults. */
export function declareVariables(
  reader: ValueReader,
  section: YamlNode | undefined,
  fromFiles: YamlMap['entries'],
  given: Readonly<Record<string, string>>,
  request?: OtherStackRequest,
): void {
  const { errors, scope, validateOnly } = reader.context;
  const { variables } = scope;
  for (const [name, { key, value: node }] of errors.entries(section, 'variables')) {
    if (!isVariableName(errors, key)) continue;
    if (node.kind !== 'map' && !isNull(node)) {
      errors.add(node, `The variable ${name} must be a map.`, `Write ${name}: { default: … }.`);
      variables.set(name, { value: undefined, secret: false });
      continue;
    }
    const members = errors.members(node, 'A variable', ['default', 'description', 'secret']);
    const secret = reader.constant(members.get('secret'), FLAG, 'secret') === true;
    const description = reader.text(members.get('description'), 'description');
    const passed = request?.vars.get(name);
    if (passed) {
      const { site, text } = passed;
      const value =
        text === undefined
          ? text
          : ({ kind: 'scalar', site, text, quoted: false, external: true } as const);
      // What is secret in the file that passes it stays so.
      variables.set(name, { value, secret: secret || passed.secret, passed });
      continue;
    }
    const value = Object.hasOwn(given, name)
      ? given[name]
      : (fromFiles.get(name)?.value ?? members.get('default'));
    variables.set(name, { value, secret });
    if (value !== undefined || (secret && validateOnly)) continue;
    const detail = `The variable ${name} has no value.${description ? ` (${description.trim()})` : ''}`;
    const hint = request
      ? `Give it in the vars of the $outputOf at ${formatSite(request.site)}, or give it a default.`
      : `Pass --var ${name}=… or --var-file, or give it a default.`;
    errors.add(key, detail, hint, 'INVALID_OPTION');
  }
  // A misspelt variable would silently leave the default in force.
  for (const name of new Set([
    ...fromFiles.keys(),
    ...Object.keys(given),
    ...(request?.vars.keys() ?? []),
  ])) {
    if (variables.has(name)) continue;
    errors.addError(
      new TrueupError('INVALID_OPTION', `The stack has no variable ${shownKey(name)}.`, {
        site: (request?.vars.get(name) ?? fromFiles.get(name))?.key.site,
        hint: variables.size > 0 ? suggest(name, variables.keys()) : 'Declare it under variables.',
      }),
    );
  }
}
