import type { Site } from '../../../core/site.js';
import { PLACE, type HasPlace, type Place } from '../../../model/scopes/place.js';
import type { Scope } from '../../../model/scopes/scope.js';
import type { Output } from '../../../values/output.js';
import type { YamlNode } from '../../yaml/nodes.js';
import type { PassedVariable } from './other-stack-request.js';

export interface Variable {
  /** A node of a file, or the text of `--var`. Undefined if it has been given no value. */
  readonly value: YamlNode | string | undefined;
  readonly secret: boolean;
  /** Where it comes from the `vars` of an `$outputOf`. */
  readonly passed?: PassedVariable;
}

/** A variable, with the scope that declares it. */
export interface FoundVariable extends Variable {
  readonly owner: FileScope;
}

/**
 * A scope as the file declares it, or the file itself. Names are looked up in it, and options can
 * name it, before its `Scope` is made.
 */
export class FileScope implements HasPlace {
  name = '';
  /** The name of the connection that its tasks are on, unless they name another. */
  connection: string | undefined;
  /** How many tasks and scopes each of its tasks waits for, by the `after` of the scopes around it. */
  waits = 0;
  made: Scope | undefined;
  readonly children = new Map<string, FileScope>();
  readonly variables = new Map<string, Variable>();
  readonly usedVariables = new Set<string>();
  /** The passwords in its variables. Each use of a variable gives the same one. */
  readonly passwords = new Map<string, Map<YamlNode, Output<string>>>();

  constructor(
    readonly site: Site,
    readonly parent?: FileScope,
  ) {
    this.connection = parent?.connection;
  }

  get [PLACE](): Place {
    return this.made![PLACE];
  }

  /** This scope, and those around it from the inside out. */
  get outwards(): FileScope[] {
    const all: FileScope[] = [this];
    for (let one = this.parent; one; one = one.parent) all.push(one);
    return all;
  }

  get path(): string {
    return this.parent?.parent ? `${this.parent.path}/${this.name}` : this.name;
  }

  variable(name: string): FoundVariable | undefined {
    const variable = this.variables.get(name);
    return variable ? { ...variable, owner: this } : this.parent?.variable(name);
  }

  /** The variable that a `$var` comes from in the end, where scopes hand it down. */
  origin(name: string): Variable | undefined {
    const variable = this.variable(name);
    const { value, owner } = variable ?? {};
    const next = typeof value === 'object' && value.kind === 'map' && value.entries.get('$var');
    return next && next.value.kind === 'scalar' && owner?.parent
      ? owner.parent.origin(next.value.text)
      : variable;
  }
}
