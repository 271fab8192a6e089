import { formatSite } from '../../../core/site.js';
import { suggest } from '../../../core/text.js';
import { findScope } from '../../format/scopes.js';
import { shownKey, type YamlNode } from '../../yaml/nodes.js';
import type { DirectiveCall, Reader } from '../context.js';
import type { FileScope } from './file-scope.js';

/** The scope that `{ $scope: … }` names, as seen from `from`. Undefined after an error. */
export function readScopeName(
  reader: Reader,
  argument: YamlNode,
  from: FileScope,
): FileScope | undefined {
  const path = reader.text(argument, '$scope');
  if (path === undefined) return undefined;
  const found = findScope(from, path);
  if (found) return found;
  const visible = from.outwards.flatMap(({ children }) => [...children.keys()]);
  const hint =
    visible.length > 0 ? suggest(path, visible.slice(0, 1000)) : 'Declare it with - scope: NAME.';
  const detail = `There is no scope ${shownKey(path)} here.`;
  return reader.context.errors.add(argument, detail, hint, 'NOT_IN_STACK');
}

/** As `scope.unique`, which cannot be asked: names are read before the scopes can be made. */
export function readUnique({ reader, argument }: DirectiveCall): string | undefined {
  const { scope, uniqueNames, errors, budget } = reader.context;
  const name = reader.text(argument, '$unique');
  if (name === undefined) return undefined;
  if (scope.parent && scope.name === '')
    return errors.add(argument, '$unique cannot name a scope.', 'Its path is unique as it is.');
  const text = scope.parent ? `${scope.path.replaceAll('/', '-')}-${name}` : name;
  budget.spendOnData(argument, text);
  const earlier = uniqueNames.get(text) ?? { scope, site: argument.site };
  uniqueNames.set(text, earlier);
  if (earlier.scope === scope) return text;
  const giver = earlier.scope.parent ? `the scope ${earlier.scope.path}` : 'the stack';
  return errors.add(
    argument,
    `The name ${text} is not unique: ${giver} gives it too, at ${formatSite(earlier.site)}.`,
    'Rename one of the scopes, or ask for another name.',
  );
}
