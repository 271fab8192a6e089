import type { Site } from '../../../core/site.js';
import type { Recipe } from '../../../values/output.js';
import type { YamlScalar } from '../../yaml/nodes.js';

/** A value that `$outputOf` gives to a variable of the other stack. It is read as `--var` is. */
export interface PassedVariable {
  readonly key: YamlScalar;
  readonly site: Site;
  /** With any secret still marked. */
  readonly declared: unknown;
  /** Undefined for a secret that was not read. */
  readonly text: string | undefined;
  readonly secret: boolean;
  /** Set once the other file has used it as a path. */
  isPath?: boolean;
}

/** The stack that an `$outputOf` at `site` names. Paths are absolute. */
export interface OtherStackRequest {
  readonly file: string;
  readonly varFiles: readonly string[];
  readonly vars: ReadonlyMap<string, PassedVariable>;
  readonly site: Site;
}

/** An `$outputOf` whose `recipe` is filled in once the stack is loaded. */
export interface TakenOutput {
  readonly request: OtherStackRequest;
  readonly name: string;
  readonly site: Site;
  readonly recipe: Recipe;
}
