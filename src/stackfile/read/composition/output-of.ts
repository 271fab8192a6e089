import { dirname, isAbsolute } from 'node:path';
import { TrueupError } from '../../../core/errors.js';
import { suggest } from '../../../core/text.js';
import { declareOutputOf } from '../../../model/output-of.js';
import { Output, RECIPE, type Recipe } from '../../../values/output.js';
import { EarlyValues } from '../../format/early-values.js';
import { otherStackFiles, type OtherStackFile } from '../../format/components.js';
import { TEXT } from '../../format/fields.js';
import { isReserved } from '../../format/syntax.js';
import { shownKey, type YamlNode } from '../../yaml/nodes.js';
import { isInvalid, type DirectiveCall, type Reader, type ReadContext } from '../context.js';
import type { OtherStackRequest, PassedVariable, TakenOutput } from './other-stack-request.js';
import type { OtherStacks } from './other-stacks.js';

function refuseEarlyUse(): never {
  throw new TrueupError('INVALID_VALUE', 'An $outputOf is needed before any run can read it.', {
    hint: 'Give the value itself, or a variable.',
  });
}

/** `$outputOf`. Values are read without waiting, so `completeTakenOutputs` loads the stack later. */
export function readOutputOf({ reader, node, argument }: DirectiveCall): unknown {
  const { context } = reader;
  const { errors } = context;
  context.isComposed = true;
  const before = errors.count;
  const beside = (key: string): YamlNode | undefined => node.entries.get(key)?.value;
  const file = reader.path(argument, '$outputOf');
  const nameNode = beside('output');
  if (!nameNode) errors.add(node, '$outputOf has no output.', 'Add output: NAME beside it.');
  const name = reader.text(nameNode, 'output');
  const varFiles = errors
    .items(beside('varFiles'), 'varFiles')
    .flatMap((item) => reader.path(item, 'A variable file') ?? []);
  const vars = new Map<string, PassedVariable>();
  for (const [variable, { key, value }] of errors.entries(beside('vars'), 'vars')) {
    const passed = errors.attempt(value, () => readPassed(reader, key, value));
    if (passed) vars.set(variable, passed);
  }
  if (errors.count > before || !file || !nameNode || !name) return undefined;
  const recipe: Recipe = { inputs: [], compute: refuseEarlyUse, secret: false };
  const request = { file, varFiles, vars, site: argument.site };
  context.takenOutputs.push({ request, name, site: nameNode.site, recipe });
  return new Output(`output ${name} of another stack`, recipe);
}

function readPassed(
  reader: Reader,
  key: PassedVariable['key'],
  node: YamlNode,
): PassedVariable | undefined {
  const path = `The variable ${shownKey(key.text)}`;
  if (node.kind === 'list' || (node.kind === 'map' && ![...node.entries.keys()].some(isReserved))) {
    const hint = 'Give a list or a map in one of the varFiles.';
    return reader.context.errors.add(node, `${path} must be text.`, hint);
  }
  const declared = reader.read(node, { ...TEXT, required: true }, { path });
  if (isInvalid(declared)) return undefined;
  const { data, secrets, isComplete } = new EarlyValues(declared, path);
  const secret = secrets.length > 0;
  const text = isComplete ? String(data) : undefined;
  return { key, site: node.site, declared, text, secret };
}

/** Loads the stacks that the file takes outputs of, and makes each `$outputOf` a real one. */
export async function completeTakenOutputs(
  context: ReadContext,
  others: OtherStacks,
): Promise<void> {
  for (const taken of context.takenOutputs) await complete(context, others, taken);
}

async function complete(
  { errors }: ReadContext,
  others: OtherStacks,
  { request, name, site, recipe }: TakenOutput,
): Promise<void> {
  const stack = await others.load(request, errors);
  if (!stack) return;
  if (!stack.outputs.some((one) => one.name === name)) {
    const names = stack.outputs.map((one) => one.name);
    const detail = `The stack ${stack.name} has no output ${shownKey(name)}.`;
    const hint = names.length > 0 ? suggest(name, names) : 'It has none.';
    return errors.add({ site }, detail, hint, 'OUTPUT_MISSING');
  }
  if (!otherStackFiles.has(stack)) otherStackFiles.set(stack, sourceOf(request));
  Object.assign(recipe, declareOutputOf(stack, name, { site })[RECIPE]());
}

function sourceOf({ file, varFiles, vars }: OtherStackRequest): OtherStackFile {
  const passed = Array.from(vars, ([name, { declared, isPath, text = '', site }]) => {
    const isRelative = isPath && !isAbsolute(text) && !text.startsWith('~/');
    return { name, value: declared, pathFrom: isRelative ? dirname(site.file) : undefined };
  });
  return { file, varFiles, vars: passed };
}
