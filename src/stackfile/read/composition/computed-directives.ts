import { randomPassword } from '../../../values/computed/generated.js';
import { textOf } from '../../../values/computed/text.js';
import type { Output } from '../../../values/output.js';
import { t } from '../../../values/types.js';
import { isReserved } from '../../format/syntax.js';
import type { YamlNode } from '../../yaml/nodes.js';
import { isInvalid, type DirectiveCall } from '../context.js';

export function readRandomPassword({ reader, node, argument, position }: DirectiveCall): unknown {
  const { context } = reader;
  const { errors } = context;
  context.isComposed = true;
  if (argument.kind !== 'map') {
    const hint = 'Write { $randomPassword: {} }, or { $randomPassword: { length: 40 } }.';
    return errors.add(argument, '$randomPassword takes a map of options.', hint);
  }
  const before = errors.count;
  const given = errors.members(argument, '$randomPassword', ['length']).get('length');
  const length = reader.constant(given, { type: t.integer }, 'length') as number | undefined;
  if (errors.count > before) return undefined;
  const password = errors.attempt(given ?? argument, () => randomPassword({ length }));
  const { inVariable } = position;
  if (!password || !inVariable) return password;
  // Two uses of a variable would otherwise differ silently. As one value, the second is refused.
  const { passwords } = inVariable.owner;
  const known = passwords.get(inVariable.name) ?? new Map<YamlNode, Output<string>>();
  passwords.set(inVariable.name, known.set(node, known.get(node) ?? password));
  return known.get(node);
}

export function readTextOf({ reader, argument, position }: DirectiveCall): unknown {
  // `$textOf: host.File//a.contents` would otherwise be that very text.
  if (argument.kind !== 'map' || ![...argument.entries.keys()].some(isReserved)) {
    const hint = 'Write { $textOf: { $output: type/name.field } }.';
    return reader.context.errors.add(argument, '$textOf takes another directive.', hint);
  }
  const inner = { ...position, beforeTransform: false };
  const source = reader.read(argument, { type: t.resource }, inner);
  return isInvalid(source) ? undefined : textOf(source as Output<string>);
}
