import { TrueupError } from '../../core/errors.js';
import { isPlainObject } from '../../core/objects.js';
import type { YamlNode } from '../yaml/nodes.js';
import type { ErrorCollector } from './error-collector.js';

const MAX_VALUES = 2_000_000;

const sizeOfText = (text: string): number => text.length / 100;

/**
 * Counts the values that a stack file comes to, each time that they are used, since variables,
 * `$file` and task sources repeat what is written once. Each 100 characters count as one more.
 */
export class Budget {
  #spent = 0;

  constructor(private readonly errors: ErrorCollector) {}

  /** Stops the reading of the file, with an error at `node`, once it comes to too much. */
  spend(node: YamlNode, values: number): void {
    this.#spent += values;
    if (this.#spent <= MAX_VALUES) return;
    const detail = 'With its variables, files and manifests, this comes to over 2 million values.';
    const hint = 'Repeat less, or split the stack. Each 100 characters of text count as a value.';
    this.errors.stop(new TrueupError('LOAD_FAILED', detail, { site: node.site, hint }));
  }

  /** For a node and its keys, but not the nodes below it. */
  spendOnNode(node: YamlNode): void {
    let values = 1 + (node.kind === 'scalar' ? sizeOfText(node.text) : 0);
    if (node.kind === 'map') for (const key of node.entries.keys()) values += sizeOfText(key);
    this.spend(node, values);
  }

  /** For plain data that `node` has brought in. */
  spendOnData(node: YamlNode, data: unknown): void {
    this.spend(node, 1 + (typeof data === 'string' ? sizeOfText(data) : 0));
    if (Array.isArray(data) || isPlainObject(data))
      for (const part of Object.values(data)) this.spendOnData(node, part);
  }
}
