import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { TrueupError } from '../../core/errors.js';
import { buildGraph } from '../../graph/graph.js';
import { declaredAt } from '../../model/declare.js';
import { PACK_DESCRIPTORS } from '../../model/packs.js';
import { Stack } from '../../model/stack.js';
import { Budget } from './budget.js';
import { FileScope } from './composition/file-scope.js';
import type { OtherStackRequest } from './composition/other-stack-request.js';
import { newLoad, OtherStacks, type Load } from './composition/other-stacks.js';
import { completeTakenOutputs } from './composition/output-of.js';
import { ScopeReader } from './composition/read-scopes.js';
import { loadImports, loadPolicies, type ImportedTypes } from './imports.js';
import { readDocument } from './data-file.js';
import { ErrorCollector, type Members } from './error-collector.js';
import type { YamlMap } from '../yaml/nodes.js';
import type { ReadStackOptions } from '../format/options.js';
import { ComponentReader } from './read-components.js';
import { TaskReader } from './read-tasks.js';
import { ValueReader } from './read-value.js';
import { FORMAT, inFileTerms } from '../format/syntax.js';
import { importsOfStack, policyModulesOfStack } from '../format/components.js';
import { TaskIndex } from './task-index.js';
import { declareVariables } from './variables.js';
import { isIgnoredKey, readVariableFiles } from './variable-files.js';

const SECTIONS = [
  'format',
  'name',
  'imports',
  'policies',
  'variables',
  'connections',
  'inventory',
  'tasks',
  'outputs',
];

const NOT_A_STACK_HINT = 'A stack file is a map with a name and a list of tasks.';

interface OpenedFile {
  readonly root: YamlMap;
  readonly sections: Members;
  readonly reader: ValueReader;
  readonly index: TaskIndex;
}

function open(given: string, options: ReadStackOptions, validateOnly: boolean): OpenedFile {
  const { env = process.env, onRead = () => undefined } = options;
  onRead(resolve(given));
  // Symlinks are resolved, as for a module: relative paths and the project start at the real file.
  const file = existsSync(given) ? realpathSync(given) : resolve(given);
  if (file !== resolve(given)) onRead(file);
  const errors = new ErrorCollector();
  const document = readDocument(file, errors);
  if (document?.kind !== 'map') {
    throw new TrueupError('LOAD_FAILED', 'This file holds no stack.', {
      site: document?.site ?? { file, line: 1 },
      hint: NOT_A_STACK_HINT,
    });
  }
  refusePackFile(document);
  checkFormat(document);
  const root = {
    ...document,
    entries: new Map([...document.entries].filter(([key]) => !isIgnoredKey(key))),
  };
  const index = new TaskIndex(errors);
  const reader: ValueReader = new ValueReader({
    errors,
    budget: new Budget(errors),
    validateOnly,
    env,
    scope: new FileScope(root.site),
    isComposed: false,
    uniqueNames: new Map(),
    takenOutputs: [],
    onRead,
    refer: (key, at) => index.refer(key, at, reader.context.scope.connection),
  });
  return { root, sections: errors.members(root, 'A stack file', SECTIONS), reader, index };
}

/** Throws if the document is a data file of one of the packs, given in place of a stack file. */
function refusePackFile({ entries, site }: YamlMap): void {
  for (const { keys, detail, hint } of PACK_DESCRIPTORS.flatMap((pack) => pack.otherFiles ?? []))
    if (keys.every((key) => entries.has(key)))
      throw new TrueupError('LOAD_FAILED', detail, { site, hint });
}

/** Throws at once, since other errors mean nothing in a file of another format. */
function checkFormat({ entries }: YamlMap): void {
  const node = entries.get('format')?.value;
  const text = node?.kind === 'scalar' ? node.text : '';
  if (!node || text === String(FORMAT)) return;
  const newer = /^\d{1,9}$/.test(text) && Number(text) > FORMAT;
  throw new TrueupError(
    'LOAD_FAILED',
    newer
      ? `This stack file has format ${text}, and this trueup reads only format ${FORMAT}.`
      : 'There is no such format.',
    {
      site: node.site,
      hint: newer ? 'Upgrade trueup.' : `Write format: ${FORMAT}, or leave it out.`,
    },
  );
}

/** `request` is the `$outputOf` that asks for this stack, if one does. */
async function read(
  file: string,
  options: ReadStackOptions,
  validateOnly: boolean,
  load: Load = newLoad(),
  request?: OtherStackRequest,
): Promise<Stack> {
  const { root, sections, reader, index } = open(file, options, validateOnly);
  const { context } = reader;
  const { errors, onRead, env, scope } = context;
  const isStackLike = (key: string): boolean => /^(task|format|connections|inventory)/i.test(key);
  if (![...root.entries.keys()].some(isStackLike)) {
    // For a package.json or a variable file, one error is clearer than one for each unknown key.
    throw new TrueupError('LOAD_FAILED', 'This is not a stack file: it has no tasks.', {
      site: root.site,
      hint: NOT_A_STACK_HINT,
    });
  }
  const fromFiles = readVariableFiles(options.varFiles ?? [], errors, onRead);
  declareVariables(reader, sections.get('variables'), fromFiles, options.vars ?? {}, request);
  const imported = await loadImports(reader, sections.get('imports'));
  const { modules, policies } = await loadPolicies(reader, sections.get('policies'));

  const components = new ComponentReader(reader, imported);
  for (const node of errors.items(sections.get('connections'), 'connections'))
    await components.connection(node);
  const store = sections.get('inventory');
  const inventory = store && (await components.inventory(store));
  const make = (name: string): Stack =>
    declaredAt(
      root.site,
      () =>
        new Stack(name, {
          connections: components.connections,
          policies,
          ...(inventory && { inventory }),
        }),
    );
  const nameNode = errors.required(root, sections, 'name', 'The stack');
  const name = reader.text(nameNode, 'name');
  // A stack without a usable name still takes the tasks, so that their errors are found.
  const stack =
    (name && errors.attempt(nameNode!, () => make(new Stack(name).name))) || make('unnamed');
  importsOfStack.set(stack, imported.modules);
  policyModulesOfStack.set(stack, modules);

  // All keys and scopes are declared before any value is read, so that a reference may point anywhere.
  const scopes = new ScopeReader(reader);
  const tasks = new TaskReader(reader, index, scopes, imported.complete);
  await tasks.declare(errors.taskList(root, sections, 'stack'), components);
  await components.connectWaiting(stack);
  scopes.make(scope, stack);
  tasks.readValues();
  scopes.readOutputs(scope, sections.get('outputs'));
  scopes.reportUnusedVariables();

  const readOther = (other: OtherStackRequest, inner: Load): Promise<Stack> =>
    read(other.file, { varFiles: other.varFiles, env, onRead }, validateOnly, inner, other);
  await completeTakenOutputs(context, new OtherStacks(root.site.file, load, readOther, onRead));
  const invalid = tasks.addAll();
  scopes.addOutputs();
  if (validateOnly || context.isComposed) checkGraph(stack, errors, tasks, invalid);
  errors.throwIfAny();
  return stack;
}

/** Adds the errors that building the graph finds, except those that may follow from earlier ones. */
function checkGraph(
  stack: Stack,
  errors: ErrorCollector,
  tasks: TaskReader,
  invalid: ReadonlySet<string>,
): void {
  try {
    buildGraph(stack);
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const clean = errors.count === 0;
    for (const one of error.errors.length > 0 ? error.errors : [error]) {
      const { code, detail, hint, task, cause } = one;
      if (!clean && (code !== 'INVALID_OPTION' || invalid.has(task ?? ''))) continue;
      const site = one.site && tasks.columnedSite(task, one.site);
      errors.addError(
        new TrueupError(code, detail, { hint: hint && inFileTerms(hint), task, site, cause }),
      );
    }
  }
}

export const readStack = (file: string, options: ReadStackOptions): Promise<Stack> =>
  read(file, options, false);

/** Throws every error of a stack file, without reading a secret. The returned stack cannot be run. */
export const checkStack = (file: string, options: ReadStackOptions): Promise<Stack> =>
  read(file, options, true);

/** Loads only the imports of a stack file, whose other parts may be unfinished. */
export async function readImports(file: string): Promise<ImportedTypes> {
  const { sections, reader } = open(file, {}, true);
  const errors = new ErrorCollector();
  const imported = await loadImports(
    new ValueReader({ ...reader.context, errors }),
    sections.get('imports'),
  );
  errors.throwIfAny();
  return imported;
}
