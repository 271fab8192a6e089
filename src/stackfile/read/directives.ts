import { isUtf8 } from 'node:buffer';
import { statSync } from 'node:fs';
import { decodeText } from '../../core/decode.js';
import type { Field } from '../../core/field-types.js';
import { ABSENT, UNKNOWN } from '../../core/markers.js';
import { suggest } from '../../core/text.js';
import { fingerprintOf } from '../../diff/fingerprint.js';
import { output, type Task } from '../../model/task.js';
import { environmentSecret, secret } from '../../values/output.js';
import { resource } from '../../values/resources.js';
import { readWhole } from './data-file.js';
import { readJoin, readTemplate } from './join-text.js';
import { shownKey, type YamlMap, type YamlNode } from '../yaml/nodes.js';
import { FAULTY, isFaulty, TEXT, type Place, type Reader } from './context.js';
import { DIRECTIVES, isDirective, isReserved, type Directive } from '../format/syntax.js';

interface Use {
  readonly reader: Reader;
  readonly node: YamlMap;
  /** The value under the directive's key. */
  readonly argument: YamlNode;
  readonly field: Field;
  readonly place: Place;
}

const ESCAPE = 'For a key of your own that starts with $, double the $ or use $literal.';

/** The argument of a directive, if `node` is that directive. */
export const directiveIn = (node: YamlNode, name: Directive): YamlNode | undefined =>
  node.kind === 'map' && node.entries.size === 1 ? node.entries.get(name)?.value : undefined;

/** Each returns undefined once it has reported a mistake. */
const READERS: Readonly<Record<Directive, (use: Use) => unknown>> = {
  $ref: referred,
  $output: readOutput,
  $fingerprint: (use) => {
    const task = referred(use);
    return task && fingerprintOf(task);
  },
  $var: readVariable,
  $env: readEnvironment,
  $secret: readSecret,
  $text: ({ reader, argument, place }) => readTemplate(reader, argument, place),
  $join: ({ reader, argument, place }) => readJoin(reader, argument, place),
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
    return reader.scope.mistakes.add(argument, '$base64 must be base64, with its padding.');
  },
  $absent: ({ reader, argument }) =>
    argument.kind === 'scalar' && argument.text === 'true'
      ? ABSENT
      : reader.scope.mistakes.add(argument, '$absent takes only true.', 'Write { $absent: true }.'),
  $literal: ({ reader, argument, field, place }) =>
    reader.read(argument, field, { ...place, literal: true }),
};

/** What a map with a `$` key stands for. */
export function readDirective(reader: Reader, node: YamlMap, field: Field, place: Place): unknown {
  const { mistakes } = reader.scope;
  const [name, { key, value: argument }] = [...node.entries].find(([one]) => isReserved(one))!;
  if (!isDirective(name)) {
    const hint = `${suggest(name, Object.keys(DIRECTIVES))} ${ESCAPE}`;
    // In a secret, it may be a value that lacks its quotes.
    const detail = `${place.hidden ? 'This key' : shownKey(name)} is not a directive.`;
    return mistakes.add(key, detail, hint) ?? FAULTY;
  }
  if (node.entries.size > (name === '$url' && node.entries.has('sha256') ? 2 : 1))
    return mistakes.add(key, `${name} must be the only key of its map.`, ESCAPE) ?? FAULTY;
  const value = mistakes.attempt(argument, () =>
    READERS[name]({ reader, node, argument, field, place }),
  );
  return value === undefined ? FAULTY : value;
}

function referred({ reader, argument }: Use): Task | undefined {
  const key = reader.text(argument, 'The key of a task');
  return key === undefined ? undefined : reader.scope.refer(key, argument);
}

function readOutput({ reader, argument }: Use): unknown {
  const text = reader.text(argument, '$output');
  if (text === undefined) return undefined;
  const [, key, field] = /^(.*\/.*)\.([^./]+)$/s.exec(text) ?? [];
  if (key === undefined) {
    const hint = "Write the task's key, a dot and the field, as in aws.Vpc/main.id.";
    return reader.scope.mistakes.add(argument, '$output names no field.', hint);
  }
  const task = reader.scope.refer(key, argument);
  return task && output(task, field as never);
}

const givenAt = ({ site }: YamlNode, text: string, quoted = false): YamlNode => ({
  kind: 'scalar',
  site,
  text,
  quoted,
  given: true,
});

const conceal = (value: unknown): unknown => (isFaulty(value) ? undefined : secret(value));

function readVariable({ reader, argument, field, place }: Use): unknown {
  const { mistakes, variables, checking } = reader.scope;
  if (place.inVariable)
    return mistakes.add(argument, "A variable's value cannot use a variable.", 'Write it out.');
  if (argument.kind !== 'scalar')
    return mistakes.add(argument, '$var takes the name of a variable.');
  const variable = variables.get(argument.text);
  if (!variable) {
    const hint =
      variables.size > 0 ? suggest(argument.text, variables.keys()) : 'Declare it under variables.';
    return mistakes.add(argument, `There is no variable ${shownKey(argument.text)}.`, hint);
  }
  const { value } = variable;
  if (value === undefined) return variable.secret && checking ? secret(UNKNOWN) : undefined;
  const node =
    typeof value === 'string'
      ? givenAt(argument, value, variable.secret && isUntyped(field))
      : value;
  const hidden = place.hidden || variable.secret;
  const result = reader.read(node, field, { ...place, hidden, inVariable: true });
  return variable.secret && result !== null ? conceal(result) : result;
}

/** There, a password that looks like a number stays text. */
const isUntyped = ({ type }: Field): boolean => ['any', 'json', 'partialJson'].includes(type.kind);

function readEnvironment({ reader, argument, field, place }: Use): unknown {
  const { mistakes, env, checking } = reader.scope;
  const name = reader.text(argument, '$env');
  if (name === undefined) return undefined;
  if (!/^[A-Za-z_]\w*$/.test(name))
    return mistakes.add(
      argument,
      '$env takes the name of an environment variable.',
      'Write it without a $.',
    );
  if (checking) return environmentSecret(name, UNKNOWN);
  const text = Object.hasOwn(env, name) ? env[name] : undefined;
  // A CI system gives a job that may not see a secret an empty one.
  if (!text) {
    const detail = `The environment variable ${name} is ${text === '' ? 'empty' : 'not set'}.`;
    return mistakes.add(argument, detail, 'Set it. trueup validate does without it.');
  }
  const value = reader.read(givenAt(argument, text, isUntyped(field)), field, {
    ...place,
    hidden: true,
  });
  return isFaulty(value) ? undefined : environmentSecret(name, value);
}

function readSecret({ reader, argument, field, place }: Use): unknown {
  // `$secret: DB_PASSWORD` would otherwise make that name the password.
  if (argument.kind === 'map' && [...argument.entries.keys()].some(isReserved))
    return conceal(reader.read(argument, field, { ...place, hidden: true }));
  const hint =
    'Write { $env: NAME } for a secret from the environment, or { $secret: { $file: path } }.';
  return reader.scope.mistakes.add(argument, '$secret takes another directive.', hint);
}

/** A resource where the field takes one, and else the file's text. */
function readFile({ reader, argument, field, place }: Use): unknown {
  const { mistakes, checking, onRead } = reader.scope;
  const file = reader.path(argument, '$file');
  if (file === undefined) return undefined;
  onRead(file);
  if (checking && place.hidden) return secret(UNKNOWN);
  if (field.type.kind === 'resource') {
    if (!checking || statSync(file, { throwIfNoEntry: false })?.isFile())
      return resource.file(file);
    return mistakes.add(
      argument,
      `There is no file ${file}.`,
      'Check the path.',
      'RESOURCE_UNREADABLE',
    );
  }
  const bytes = readWhole(file);
  const text = decodeText(bytes);
  if (isUtf8(bytes) || !text.includes('\ufffd'))
    return reader.read(givenAt(argument, text, true), TEXT, place);
  return mistakes.add(
    argument,
    `${place.path} takes text, and ${file} is not UTF-8.`,
    'Save it as UTF-8.',
  );
}
