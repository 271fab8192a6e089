import { AsyncLocalStorage } from 'node:async_hooks';
import { realpathSync, statSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { TrueupError } from '../../../core/errors.js';
import { byText, setKey } from '../../../core/objects.js';
import { formatSite, type Site } from '../../../core/site.js';
import { suggest } from '../../../core/text.js';
import { MODULE_EXTENSIONS } from '../../../loader/import-module.js';
import { importStack } from '../../../loader/import-stack.js';
import type { Stack } from '../../../model/stack.js';
import { shownKey } from '../../yaml/nodes.js';
import type { ErrorCollector } from '../error-collector.js';
import { variablesAsText } from '../variable-files.js';
import type { OtherStackRequest } from './other-stack-request.js';

const MAX_STACKS = 100;
const DATA_EXTENSIONS = ['.yaml', '.yml', '.json'];

/** A file that is waiting for another to load, because of the `$outputOf` at `site`. */
interface Link {
  readonly file: string;
  readonly site: Site;
  readonly takes: string;
}

/** One load of a stack file, with all that it takes outputs of. */
export interface Load {
  readonly chain: readonly Link[];
  /** By file and variables. Undefined for one that failed, whose errors have been reported. */
  readonly stacks: Map<string, Stack | undefined>;
}

/** A module may call `readStackFile`, in any copy of the library, and so close a cycle. */
const MODULES = Symbol.for('trueup.modulesOfOutputOf');
const modules = ((
  globalThis as { [MODULES]?: { running: number; chain: AsyncLocalStorage<readonly Link[]> } }
)[MODULES] ??= { running: 0, chain: new AsyncLocalStorage() });

export const newLoad = (): Load => ({ chain: modules.chain.getStore() ?? [], stacks: new Map() });

type ReadFile = (request: OtherStackRequest, load: Load) => Promise<Stack>;

const failed = (detail: string, hint: string): TrueupError =>
  new TrueupError('LOAD_FAILED', detail, { hint });

/** Loads the stacks that one file takes outputs of. */
export class OtherStacks {
  constructor(
    private readonly file: string,
    private readonly shared: Load,
    private readonly readFile: ReadFile,
    private readonly onRead: (path: string) => void,
  ) {}

  /** Each file is loaded once for each set of variables. Undefined after an error. */
  async load(request: OtherStackRequest, errors: ErrorCollector): Promise<Stack | undefined> {
    const { stacks } = this.shared;
    try {
      const takes = this.#find(request.file);
      const chain = [...this.shared.chain, { file: this.file, site: request.site, takes }];
      refuseCycle(chain, takes);
      const key = keyOf(takes, request);
      if (stacks.has(key))
        return (
          stacks.get(key) ??
          (errors.count > 0
            ? undefined
            : errors.add(
                request,
                `${takes} cannot be loaded.`,
                'Correct its errors.',
                'LOAD_FAILED',
              ))
        );
      if (stacks.size >= MAX_STACKS) {
        const detail = `This takes outputs from more than ${MAX_STACKS} stacks.`;
        throw failed(detail, 'A file counts once for each set of variables. Take from fewer.');
      }
      stacks.set(key, undefined);
      const stack = MODULE_EXTENSIONS.includes(extname(request.file))
        ? await this.#import(request, chain)
        : await this.readFile(request, { chain, stacks });
      stacks.set(key, stack);
      return stack;
    } catch (error) {
      const all = error instanceof TrueupError && error.errors.length > 0 ? error.errors : [error];
      for (const one of all) {
        if (one instanceof TrueupError && one.site) errors.addError(one);
        else errors.addThrown(request, one);
      }
      return undefined;
    }
  }

  #find(file: string): string {
    this.onRead(file);
    if (!statSync(file, { throwIfNoEntry: false })?.isFile())
      throw failed(
        `There is no file ${file}.`,
        'Give its path from this file, with its extension.',
      );
    if (
      MODULE_EXTENSIONS.includes(extname(file)) ||
      DATA_EXTENSIONS.includes(extname(file).toLowerCase())
    )
      return realpathSync(file);
    const endings = [...MODULE_EXTENSIONS, ...DATA_EXTENSIONS].join(', ');
    throw failed(`${file} is not a stack file.`, `Its name must end in ${endings}.`);
  }

  async #import(
    { file, vars, varFiles }: OtherStackRequest,
    chain: readonly Link[],
  ): Promise<Stack> {
    const texts = variablesAsText(varFiles, this.onRead);
    for (const [name, { text, secret, site }] of vars) {
      setKey(texts, name, text);
      if (!secret) continue;
      const detail = `A module takes its variables as plain text, so ${shownKey(name)} cannot be a secret.`;
      const hint = 'Have the module read it, with secret(process.env.NAME).';
      throw new TrueupError('INVALID_VALUE', detail, { site, hint });
    }
    modules.running++;
    const { stack, varsRead } = await modules.chain
      .run(chain, () => importStack(realpathSync(file), texts))
      // While it is enabled, every promise of the process is slower.
      .finally(() => --modules.running === 0 && modules.chain.disable());
    const unread = Object.keys(texts).find((name) => !varsRead.has(name));
    if (unread === undefined) return stack;
    throw new TrueupError(
      'INVALID_OPTION',
      `${file} does not read the variable ${shownKey(unread)}.`,
      {
        site: vars.get(unread)?.key.site,
        hint:
          varsRead.size > 0
            ? suggest(unread, varsRead)
            : 'To take variables, export a function of them.',
      },
    );
  }
}

/** It holds secrets: never show it. A relative path in a variable starts at the file that passes it. */
function keyOf(file: string, { vars, varFiles }: OtherStackRequest): string {
  const values = [...vars]
    .sort(([a], [b]) => byText(a, b))
    .map(([name, { text, secret, site }]) => [name, text, secret, dirname(site.file)]);
  return JSON.stringify([file, varFiles, values]);
}

function refuseCycle(chain: readonly Link[], wanted: string): void {
  const start = chain.findIndex(
    ({ file, takes }, index) => file === wanted || (takes === wanted && index < chain.length - 1),
  );
  if (start < 0) return;
  const links = chain.slice(chain[start]!.file === wanted ? start : start + 1);
  const lines = links.map(({ site, takes }) => `  ${formatSite(site)} takes an output of ${takes}`);
  const isAlone = links.length === 1 && links[0]!.file === wanted;
  throw new TrueupError(
    'CYCLE',
    isAlone
      ? 'This file takes an output of itself.'
      : ["Stack files take each other's outputs:", ...lines].join('\n'),
    {
      hint: isAlone
        ? 'Use the value that the output has, as with $output.'
        : 'Move what both need into a stack of its own, or use a lookup for one direction.',
    },
  );
}
