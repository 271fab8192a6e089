// The options of a connection that waits on tasks.
import { homedir } from 'node:os';
import { dirname, isAbsolute, sep } from 'node:path';
import type { Field } from '../../../core/field-types.js';
import type { Data } from '../../../core/objects.js';
import { holdsSecret } from '../../../model/scopes/value-text.js';
import { isTask } from '../../../model/task.js';
import { holdsGenerated } from '../../../values/computed/generated.js';
import { isOutput, joined, RECIPE, type Output, type Recipe } from '../../../values/output.js';
import { contains } from '../../../values/scan.js';
import type { YamlNode } from '../../yaml/nodes.js';
import { isInvalid } from '../context.js';
import type { ValueReader } from '../read-value.js';
import type { FileScope } from './file-scope.js';

const NEED_A_RUN = ['$output', '$outputOf', '$textOf', '$fingerprint', '$randomPassword'];

/** Whether only a run can work a value out. It has to be told before the tasks, and so the value, can be read. */
export function needsRun(
  node: YamlNode | undefined,
  scope: FileScope,
  seen = new Set<YamlNode>(),
): boolean {
  if (!node || node.kind === 'scalar' || seen.has(node)) return false;
  seen.add(node);
  const needs = (part: YamlNode): boolean => needsRun(part, scope, seen);
  const variableNeeds = (name: string): boolean => {
    const value = scope.variables.get(name)?.value;
    return typeof value === 'object' && needs(value);
  };
  if (node.kind === 'list') return node.items.some(needs);
  return [...node.entries].some(([key, { value }]) => {
    if (NEED_A_RUN.includes(key)) return true;
    if (value.kind !== 'scalar') return key !== '$literal' && needs(value);
    if (key === '$var') return variableNeeds(value.text);
    const placeholders =
      key === '$text' ? value.text.matchAll(/\$\{\{ *(var|output) +([\w-]*)/g) : [];
    return [...placeholders].some(([, word, name]) => word === 'output' || variableNeeds(name!));
  });
}

/** An option of a built-in connection that a run works out. Undefined after an error. */
export function readDeferredOption(
  reader: ValueReader,
  node: YamlNode,
  field: Field,
  name: string,
  isPath: boolean,
): unknown {
  const value = reader.read(node, field, { path: name });
  if (isInvalid(value)) return undefined;
  if (holdsSecret(value)) {
    const detail = `${name} is stored or shown, so it cannot be a secret.`;
    return reader.context.errors.add(node, detail, 'Use values that are not secret.');
  }
  const first = isPath ? relativeStart(value) : undefined;
  if (first === undefined) return value;
  const { form, inputs } = (value as Output<string>)[RECIPE]() as JoinedRecipe;
  const start = first.startsWith('~/')
    ? homedir() + first.slice(1)
    : dirname(node.site.file) + sep + first.replace(/^\.\//, '');
  return joined([start, ...form.strings.slice(1)], inputs);
}

type JoinedRecipe = Recipe & { form: { strings: readonly string[] }; inputs: readonly unknown[] };

/** The text before the first output in a path that is built from outputs, if that is relative. */
export function relativeStart(path: unknown): string | undefined {
  const recipe = isOutput(path) ? path[RECIPE]() : undefined;
  const form = recipe && 'form' in recipe ? recipe.form : undefined;
  const first = form && 'strings' in form ? form.strings[0] : undefined;
  return first && !isAbsolute(first) ? first : undefined;
}

/** What is wrong with these as the options of a connection that waits, if anything. */
export function whyNotWaiting(options: Data): [detail: string, hint: string] | undefined {
  if (Object.hasOwn(options, 'name'))
    return ['The options of a connection cannot hold its name.', 'Give it beside its type.'];
  if (contains(options, isTask))
    return ['The options of a connection cannot hold a $ref.', 'Take a field, with $output.'];
  if (!holdsGenerated(options)) return undefined;
  return [
    'The options of a connection cannot be read back, so they cannot hold a $randomPassword.',
    'Keep it in a task, such as a file, and take it with $textOf and $output.',
  ];
}
