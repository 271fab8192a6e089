import { isUtf8 } from 'node:buffer';
import { statSync } from 'node:fs';
import { decodeText } from '../../core/decode.js';
import type { Field } from '../../core/field-types.js';
import { ABSENT, UNKNOWN } from '../../core/markers.js';
import type { Data } from '../../core/objects.js';
import { suggest } from '../../core/text.js';
import { fingerprintOf } from '../../diff/fingerprint.js';
import { labelOf } from '../../model/declare.js';
import { mappingsOf } from '../../model/field-mapping.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import { output, type Task } from '../../model/task.js';
import { entryOutput } from '../../values/computed/entry.js';
import { environmentSecret, secret } from '../../values/output.js';
import { resource } from '../../values/resources.js';
import { readLimited } from './data-file.js';
import { readJoin, readTemplate } from './join-text.js';
import { shownKey, type YamlMap, type YamlNode } from '../yaml/nodes.js';
import { TEXT } from '../format/fields.js';
import { readRandomPassword, readTextOf } from './composition/computed-directives.js';
import { readOutputOf } from './composition/output-of.js';
import { readUnique } from './composition/scope-directives.js';
import {
  inScope,
  INVALID,
  isInvalid,
  type DirectiveCall,
  type ValuePosition,
  type Reader,
} from './context.js';
import {
  DIRECTIVES,
  isDirective,
  isReserved,
  KEYS_BESIDE,
  type Directive,
} from '../format/syntax.js';

const ESCAPE_HINT = 'For a key of your own that starts with $, double the $ or use $literal.';

/** The argument of a directive, if `node` is that directive. */
export const directiveIn = (node: YamlNode, name: Directive): YamlNode | undefined =>
  node.kind === 'map' && node.entries.size === 1 ? node.entries.get(name)?.value : undefined;

/** Each returns undefined after it has reported an error. */
const READERS: Readonly<Record<Directive, (use: DirectiveCall) => unknown>> = {
  $ref: readReference,
  $output: readOutput,
  $fingerprint: (use) => {
    const task = readReference(use);
    return task && fingerprintOf(task);
  },
  $outputOf: readOutputOf,
  $scope: ({ reader, argument }) =>
    reader.context.errors.add(
      argument,
      '$scope can stand only in after and refreshOn.',
      'Take a value from one of its tasks, with $output.',
    ),
  $unique: readUnique,
  $randomPassword: readRandomPassword,
  $textOf: readTextOf,
  $var: readVariable,
  $env: readEnvironment,
  $secret: readSecret,
  $text: ({ reader, argument, position }) => readTemplate(reader, argument, position),
  $join: ({ reader, argument, position }) => readJoin(reader, argument, position),
  $file: readFile,
  $url: ({ reader, node, argument }) => {
    const url = reader.text(argument, '$url');
    const sha256 = reader.text(node.entries.get('sha256')?.value, 'sha256');
    return url && resource.url(url, sha256 === undefined ? {} : { sha256 });
  },
  $base64: ({ reader, argument }) => {
    const text = reader.text(argument, '$base64')?.replace(/\s/g, '');
    if (text === undefined) return undefined;
    const bytes = Buffer.from(text, 'base64');
    if (bytes.toString('base64') === text) return resource.bytes(bytes);
    return reader.context.errors.add(argument, '$base64 must be base64, with its padding.');
  },
  $absent: ({ reader, argument }) =>
    argument.kind === 'scalar' && argument.text === 'true'
      ? ABSENT
      : reader.context.errors.add(argument, '$absent takes only true.', 'Write { $absent: true }.'),
  $literal: ({ reader, argument, field, position }) =>
    reader.read(argument, field, { ...position, literal: true }),
};

/** The value that a map with a `$` key stands for. */
export function readDirective(
  reader: Reader,
  node: YamlMap,
  field: Field,
  position: ValuePosition,
): unknown {
  const { errors } = reader.context;
  const [name, { key, value: argument }] = [...node.entries].find(([one]) => isReserved(one))!;
  if (!isDirective(name)) {
    const hint = `${suggest(name, Object.keys(DIRECTIVES))} ${ESCAPE_HINT}`;
    // Inside a secret the key is not quoted: it may be a secret value that starts with $.
    const detail = `${position.inSecret ? 'This key' : shownKey(name)} is not a directive.`;
    return errors.add(key, detail, hint) ?? INVALID;
  }
  const beside = KEYS_BESIDE[name] ?? [];
  if (node.entries.size > 1 + beside.filter((one) => node.entries.has(one)).length) {
    const apart = name === '$outputOf' ? `, apart from ${beside.join(', ')}` : '';
    return (
      errors.add(key, `${name} must be the only key of its map${apart}.`, ESCAPE_HINT) ?? INVALID
    );
  }
  const value = errors.attempt(argument, () =>
    READERS[name]({ reader, node, argument, field, position }),
  );
  return value === undefined ? INVALID : value;
}

function readReference({ reader, argument }: DirectiveCall): Task | undefined {
  const key = reader.text(argument, 'The key of a task');
  return key === undefined ? undefined : reader.context.refer(key, argument);
}

function readOutput({ reader, argument }: DirectiveCall): unknown {
  const text = reader.text(argument, '$output');
  if (text === undefined) return undefined;
  const [, key, field, index] =
    /^(.*\/.*)\.([^./[]+)\[([^[\]]+)\]$/s.exec(text) ?? /^(.*\/.*)\.([^./]+)$/s.exec(text) ?? [];
  if (key === undefined) {
    const hint = "Write the task's key, a dot and the field, as in aws.Vpc/main.id.";
    return reader.context.errors.add(argument, '$output names no field.', hint);
  }
  const task = reader.context.refer(key, argument);
  if (!task) return undefined;
  const mappings = mappingsOf(schemaOf(classOf(task)).table);
  const found = mappings.find((one) => one.key === field || one.field.name === field);
  if (found) {
    const whole = output(task, found.field.name as never);
    if (index === undefined) return whole;
    const label = `${field} of ${labelOf(task)}`;
    if (found.field.type.kind === 'map') return entryOutput(whole, label, index);
    if (/^\d+$/.test(index) && found.field.type.kind === 'list')
      return (whole as unknown as Data)[index];
    const detail = `${label} is not a ${/^\d+$/.test(index) ? 'list' : 'map'}.`;
    return reader.context.errors.add(argument, detail);
  }
  const hint = suggest(
    field!,
    mappings.map((one) => one.key),
  );
  const detail = `${labelOf(task)} has no field ${field} to output.`;
  return reader.context.errors.add(argument, detail, hint);
}

const externalScalar = ({ site }: YamlNode, text: string, quoted = false): YamlNode => ({
  kind: 'scalar',
  site,
  text,
  quoted,
  external: true,
});

const asSecret = (value: unknown): unknown => (isInvalid(value) ? undefined : secret(value));

function readVariable({ reader, argument, field, position }: DirectiveCall): unknown {
  const { context } = reader;
  const { errors, scope, validateOnly } = context;
  if (position.inVariable && !position.inVariable.owner.parent)
    return errors.add(argument, "A variable's value cannot use a variable.", 'Write it out.');
  if (argument.kind !== 'scalar') return errors.add(argument, '$var takes the name of a variable.');
  const name = argument.text;
  const variable = scope.variable(name);
  if (!variable) {
    const names = scope.outwards.flatMap(({ variables }) => [...variables.keys()]);
    const where = scope.parent && scope.name ? ` in the scope ${scope.path}` : '';
    const cure = `Declare it under variables${where && ", or give it in the scope's vars"}.`;
    const hint = names.length > 0 ? suggest(name, names) : cure;
    return errors.add(argument, `There is no variable ${shownKey(name)}${where}.`, hint);
  }
  const { value, owner, secret: isSecret } = variable;
  owner.usedVariables.add(name);
  if (value === undefined) return isSecret && validateOnly ? secret(UNKNOWN) : undefined;
  const isText = isSecret && isUntyped(field);
  const node =
    typeof value === 'string'
      ? externalScalar(argument, value, isText)
      : value.kind === 'scalar' && value.external
        ? externalScalar(value, value.text, isText)
        : value;
  const inner = {
    ...position,
    inSecret: position.inSecret || isSecret,
    inVariable: { owner, name },
  };
  // A scope's `vars` are its arguments, so their names are those of the scope around it.
  const result = inScope(context, owner.parent ?? owner, () => reader.read(node, field, inner));
  return isSecret && result !== null ? asSecret(result) : result;
}

/** In an untyped field a secret is always read as text, even if it looks like a number. */
const isUntyped = ({ type }: Field): boolean => ['any', 'json', 'partialJson'].includes(type.kind);

function readEnvironment({ reader, argument, field, position }: DirectiveCall): unknown {
  const { errors, env, validateOnly } = reader.context;
  const name = reader.text(argument, '$env');
  if (name === undefined) return undefined;
  if (!/^[A-Za-z_]\w*$/.test(name))
    return errors.add(
      argument,
      '$env takes the name of an environment variable.',
      'Write it without a $.',
    );
  if (validateOnly) return environmentSecret(name, UNKNOWN);
  const text = Object.hasOwn(env, name) ? env[name] : undefined;
  // Empty counts as missing: CI systems set a secret to '' for a job that may not see it.
  if (!text) {
    const detail = `The environment variable ${name} is ${text === '' ? 'empty' : 'not set'}.`;
    return errors.add(argument, detail, 'Set it. trueup validate does without it.');
  }
  const value = reader.read(externalScalar(argument, text, isUntyped(field)), field, {
    ...position,
    inSecret: true,
  });
  return isInvalid(value) ? undefined : environmentSecret(name, value);
}

function readSecret({ reader, argument, field, position }: DirectiveCall): unknown {
  // `$secret: DB_PASSWORD` would otherwise make that name the password.
  if (argument.kind === 'map' && [...argument.entries.keys()].some(isReserved))
    return asSecret(reader.read(argument, field, { ...position, inSecret: true }));
  const hint =
    'Write { $env: NAME } for a secret from the environment, or { $secret: { $file: path } }.';
  return reader.context.errors.add(argument, '$secret takes another directive.', hint);
}

/** Gives a resource if the field takes one, and otherwise the file's text. */
function readFile({ reader, argument, field, position }: DirectiveCall): unknown {
  const { errors, validateOnly, onRead } = reader.context;
  const file = reader.path(argument, '$file');
  if (file === undefined) return undefined;
  onRead(file);
  if (validateOnly && position.inSecret) return secret(UNKNOWN);
  if (field.type.kind === 'resource') {
    if (!validateOnly || statSync(file, { throwIfNoEntry: false })?.isFile())
      return resource.file(file);
    return errors.add(
      argument,
      `There is no file ${file}.`,
      'Check the path.',
      'RESOURCE_UNREADABLE',
    );
  }
  const bytes = readLimited(file);
  const text = decodeText(bytes);
  if (isUtf8(bytes) || !text.includes('\ufffd'))
    return reader.read(externalScalar(argument, text, true), TEXT, position);
  return errors.add(
    argument,
    `${position.path} takes text, and ${file} is not UTF-8.`,
    'Save it as UTF-8.',
  );
}
