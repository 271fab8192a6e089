import { formatSite, tracedTo } from '../../../core/site.js';
import { findCycle } from '../../../graph/cycles.js';
import { isScope, PLACE } from '../../../model/scopes/place.js';
import type { Stack } from '../../../model/stack.js';
import { listOf, type AddOptions } from '../../../model/task-options.js';
import { UNTYPED } from '../../format/fields.js';
import { SCOPE_OPTIONS } from '../../format/task-options.js';
import { shownKey, type YamlNode } from '../../yaml/nodes.js';
import { inScope } from '../context.js';
import type { Members } from '../error-collector.js';
import { readTaskOptions } from '../read-task-options.js';
import type { ValueReader } from '../read-value.js';
import { isVariableName } from '../variables.js';
import { FileScope } from './file-scope.js';

interface ScopeEntry {
  readonly scope: FileScope;
  readonly members: Members;
  readonly options: Members;
}

/** Reads the scopes of a file, and the outputs of all of them and of the stack. */
export class ScopeReader {
  /** Each comes after the one around it. */
  readonly #entries: ScopeEntry[] = [];
  readonly #outputs: { scope: FileScope; name: string; key: YamlNode; value: unknown }[] = [];

  constructor(private readonly reader: ValueReader) {}

  /** Reads an entry `- scope: NAME`. Returns the scope, and the entries of its `tasks`. */
  declare(node: YamlNode): [FileScope, readonly YamlNode[]] {
    const { context } = this.reader;
    const { errors, scope: parent } = context;
    context.isComposed = true;
    const members = errors.members(node, 'A scope', [
      'scope',
      'vars',
      'options',
      'tasks',
      'outputs',
    ]);
    const options = errors.members(
      members.get('options'),
      'options',
      SCOPE_OPTIONS,
      'an option of a scope',
    );
    const scope = new FileScope(node.site, parent);
    for (const [name, { key, value }] of errors.entries(members.get('vars'), 'vars'))
      if (isVariableName(errors, key)) scope.variables.set(name, { value, secret: false });
    inScope(context, scope, () => {
      this.#name(scope, parent, members.get('scope')!);
      scope.connection =
        this.reader.text(options.get('connection'), 'connection') ?? parent.connection;
    });
    const after = options.get('after');
    scope.waits = parent.waits + (after?.kind === 'list' ? after.items.length : after ? 1 : 0);
    context.budget.spend(node, scope.waits + scope.path.length / 100);
    this.#entries.push({ scope, members, options });
    return [scope, errors.taskList(node, members, 'scope')];
  }

  /** A scope whose name is unusable gets a stand-in, so that the errors inside it are found. */
  #name(scope: FileScope, parent: FileScope, node: YamlNode): void {
    const { errors } = this.reader.context;
    const name = this.reader.text(node, 'scope');
    const earlier = name === undefined ? undefined : parent.children.get(name);
    if (earlier) {
      const detail = `The scope ${earlier.path} is already declared, at ${formatSite(earlier.site)}.`;
      errors.add(scope, detail, 'Give each a name of its own, or join them.', 'INVALID_OPTION');
    }
    scope.name = name === undefined || earlier ? standInName(scope) + this.#entries.length : name;
    parent.children.set(scope.name, scope);
  }

  /** Makes the scopes, each after those that it lies in or waits for. Call it once all tasks are declared. */
  make(root: FileScope, stack: Stack): void {
    root.made = stack;
    const { context } = this.reader;
    const optionsOf = new Map<FileScope, AddOptions>();
    for (const { scope, options } of this.#entries) {
      const read = (): AddOptions => readTaskOptions(this.reader, options, 'scope');
      optionsOf.set(scope, inScope(context, scope, read));
    }
    const needs = new Map<FileScope, FileScope[]>();
    for (const [scope, { after }] of optionsOf)
      needs.set(scope, [scope.parent!, ...(listOf(after).filter(isScope) as FileScope[])]);
    const cycle = findCycle([...needs.keys()], (scope) => needs.get(scope) ?? []);
    if (cycle) this.#reportCycle(cycle);

    // Without recursion, since each of very many scopes may wait for the next.
    const todo = [...needs.keys()].reverse();
    for (let scope; (scope = todo.pop());) {
      if (scope.made) continue;
      const unmade = cycle ? [] : needs.get(scope)!.filter(({ made }) => !made);
      if (unmade.length === 0) {
        const options = optionsOf.get(scope)!;
        this.#makeOne(scope, cycle ? { ...options, after: undefined } : options);
      } else for (const one of [scope, ...unmade]) todo.push(one);
    }
  }

  #makeOne(scope: FileScope, options: AddOptions): void {
    const { errors } = this.reader.context;
    const { name, site } = scope;
    const outer = scope.parent!.made!;
    scope.made =
      errors.attempt(scope, () => tracedTo(site, () => outer.scope(name, options))) ??
      outer.scope(standInName(scope) + outer[PLACE].children.size);
  }

  #reportCycle(cycle: readonly FileScope[]): void {
    const steps = cycle.slice(0, 20).map((scope, index) => {
      const next = cycle[index + 1] ?? cycle[0]!;
      const how = next === scope.parent ? 'lies in' : 'comes after';
      return `${scope.path} (${formatSite(scope.site)}) ${how} ${next.path}`;
    });
    const detail = `Scopes wait for each other: ${steps.join(', ')}${cycle.length > 20 ? ', …' : ''}.`;
    this.reader.context.errors.add(
      cycle[0]!,
      detail,
      'Remove one of their after options.',
      'CYCLE',
    );
  }

  /** Reads the values of all outputs. `section` has the stack's own. */
  readOutputs(root: FileScope, section: YamlNode | undefined): void {
    const { context } = this.reader;
    const sections = this.#entries.map(
      ({ scope, members }) => [scope, members.get('outputs')] as const,
    );
    for (const [scope, outputs] of [...sections, [root, section] as const]) {
      for (const [name, { key, value: node }] of context.errors.entries(outputs, 'outputs')) {
        const read = (): unknown => this.reader.read(node, UNTYPED, { path: `The output ${name}` });
        this.#outputs.push({ scope, name, key, value: inScope(context, scope, read) });
      }
    }
  }

  addOutputs(): void {
    for (const { scope, name, key, value } of this.#outputs) {
      const add = (): void => tracedTo(key.site, () => scope.made!.output(name, value));
      this.reader.context.errors.attempt(key, add);
    }
  }

  /** A misspelt variable would silently leave one of an outer scope in force. */
  reportUnusedVariables(): void {
    const { errors } = this.reader.context;
    // After another error, its use may not have been read.
    if (errors.count > 0) return;
    for (const { scope, members } of this.#entries) {
      for (const [name, { key }] of errors.entries(members.get('vars'), 'vars')) {
        if (scope.usedVariables.has(name)) continue;
        const detail = `Nothing in the scope ${scope.path} uses the variable ${shownKey(name)}.`;
        errors.add(key, detail, 'Check its spelling, or remove it.', 'INVALID_OPTION');
      }
    }
  }
}

const standInName = ({ site }: FileScope): string => `line-${site.line}.`;
