import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { TrueupError } from '../../core/errors.js';
import { buildGraph } from '../../graph/graph.js';
import { declaredAt } from '../../model/declare.js';
import { Stack } from '../../model/stack.js';
import { loadImports, type Imported } from './imports.js';
import { readDocument } from './data-file.js';
import { Mistakes, type Members } from './error-collector.js';
import { isNull, type YamlMap } from '../yaml/nodes.js';
import type { ReadStackOptions } from '../format/options.js';
import { SystemReader } from './read-components.js';
import { TaskReader } from './read-tasks.js';
import { ValueReader } from './read-value.js';
import { UNTYPED } from './context.js';
import { FORMAT } from '../format/syntax.js';
import { importsOfStack } from '../format/components.js';
import { TaskIndex } from './task-index.js';
import { declareVariables, isIgnoredKey, readVariableFiles } from './variables.js';

const SECTIONS = [
  'format',
  'name',
  'imports',
  'variables',
  'connections',
  'inventory',
  'tasks',
  'outputs',
];

interface Opened {
  readonly root: YamlMap;
  readonly sections: Members;
  readonly reader: ValueReader;
  readonly index: TaskIndex;
}

function open(given: string, options: ReadStackOptions, checking: boolean): Opened {
  const { env = process.env, onRead = () => undefined } = options;
  onRead(resolve(given));
  // As for a module, paths and the project go by where the file really is.
  const file = existsSync(given) ? realpathSync(given) : resolve(given);
  if (file !== resolve(given)) onRead(file);
  const mistakes = new Mistakes();
  const document = readDocument(file, mistakes);
  if (
    document?.kind !== 'map' ||
    (document.entries.has('apiVersion') && document.entries.has('kind'))
  ) {
    const isManifest = document?.kind === 'map';
    throw new TrueupError(
      'LOAD_FAILED',
      isManifest ? 'This is a Kubernetes manifest, not a stack.' : 'This file holds no stack.',
      {
        site: document?.site ?? { file, line: 1 },
        hint: isManifest
          ? 'Pass it with -f and --stack, or name it in a stack file with manifests:.'
          : 'A stack file is a map with a name and a list of tasks.',
      },
    );
  }
  checkFormat(document);
  const root = {
    ...document,
    entries: new Map([...document.entries].filter(([key]) => !isIgnoredKey(key))),
  };
  const index = new TaskIndex(mistakes);
  const refer = index.refer.bind(index);
  const reader = new ValueReader({ mistakes, checking, env, variables: new Map(), onRead, refer });
  return { root, sections: mistakes.members(root, 'a stack file', SECTIONS), reader, index };
}

/** Nothing else can be judged in a file of another format. */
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

async function read(file: string, options: ReadStackOptions, checking: boolean): Promise<Stack> {
  const { root, sections, reader, index } = open(file, options, checking);
  const { mistakes, onRead } = reader.scope;
  const isStackLike = (key: string): boolean => /^(task|format|connections|inventory)/i.test(key);
  if (![...root.entries.keys()].some(isStackLike)) {
    // One error says more than one for each key of a package.json or a variable file.
    throw new TrueupError('LOAD_FAILED', 'This is not a stack file: it has no tasks.', {
      site: root.site,
      hint: 'A stack file is a map with a name and a list of tasks.',
    });
  }
  const fromFiles = readVariableFiles(options.varFiles ?? [], mistakes, onRead);
  declareVariables(reader, sections.get('variables'), fromFiles, options.vars ?? {});
  const imported = await loadImports(reader, sections.get('imports'));

  const systems = new SystemReader(reader, imported);
  for (const node of mistakes.items(sections.get('connections'), 'connections'))
    await systems.connection(node);
  const store = sections.get('inventory');
  const inventory = store && (await systems.inventory(store));
  const make = (name: string): Stack =>
    declaredAt(
      root.site,
      () => new Stack(name, { connections: systems.connections, ...(inventory && { inventory }) }),
    );
  const nameNode = mistakes.need(root, sections, 'name', 'The stack');
  const name = reader.text(nameNode, 'name');
  // A stack without a usable name still takes the tasks, so that their mistakes are found.
  const stack =
    (name && mistakes.attempt(nameNode!, () => make(new Stack(name).name))) || make('unnamed');
  importsOfStack.set(stack, imported.modules);

  const list = mistakes.need(root, sections, 'tasks', 'The stack');
  if (list && isNull(list))
    mistakes.add(list, 'tasks has no value.', 'For a stack without any, write tasks: [].');
  const tasks = new TaskReader(reader, index, imported.complete);
  for (const node of mistakes.items(list, 'tasks')) await tasks.declare(node);
  const faulty = tasks.addTo(stack);

  for (const [label, { key, value }] of mistakes.entries(sections.get('outputs'), 'outputs')) {
    const result = reader.read(value, UNTYPED, { path: `The output ${label}` });
    mistakes.attempt(key, () => stack.output(label, result));
  }
  if (checking) checkGraph(stack, mistakes, faulty);
  mistakes.settle();
  return stack;
}

/** Finds what only the task types know, leaving out what follows from a mistake already found. */
function checkGraph(stack: Stack, mistakes: Mistakes, faulty: ReadonlySet<string>): void {
  try {
    buildGraph(stack);
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const clean = mistakes.count === 0;
    for (const one of error.errors.length > 0 ? error.errors : [error])
      if (clean || (one.code === 'INVALID_OPTION' && !faulty.has(one.task ?? '')))
        mistakes.keep(one);
  }
}

export const readStack = (file: string, options: ReadStackOptions): Promise<Stack> =>
  read(file, options, false);

/** Throws every mistake of a stack file, without reading a secret. The stack is not fit to run. */
export const checkStack = (file: string, options: ReadStackOptions): Promise<Stack> =>
  read(file, options, true);

/** Loads only the imports of a stack file, whose other parts may be unfinished. */
export async function readImports(file: string): Promise<Imported> {
  const { sections, reader } = open(file, {}, true);
  const mistakes = new Mistakes();
  const imported = await loadImports(
    new ValueReader({ ...reader.scope, mistakes }),
    sections.get('imports'),
  );
  mistakes.settle();
  return imported;
}
