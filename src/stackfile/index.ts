import { fileURLToPath } from 'node:url';
import { checkOptionNames } from '../core/options.js';
import type { Stack } from '../model/stack.js';
import type { FormatStackOptions, ReadStackOptions } from './format/options.js';

export type { YamlList, YamlMap, YamlNode, YamlScalar } from './yaml/nodes.js';
export type { FormatStackOptions, ReadStackOptions } from './format/options.js';
export { parseYaml, type ParseYamlOptions } from './yaml/parse-yaml.js';
/** @internal */
export { EarlyValues } from './format/early-values.js';

// The reader and the writer load on demand, so that a stack in code pays nothing for them.

/**
 * Reads a YAML or JSON stack file, afresh at each call, and runs its `imports`. It rejects with one
 * error whose `errors` hold every error found, if there are several.
 */
export async function readStackFile(
  file: string | URL,
  options: ReadStackOptions = {},
): Promise<Stack> {
  checkOptionNames('readStackFile', options, ['vars', 'varFiles', 'env', 'onRead']);
  const { readStack } = await import('./read/read-stack.js');
  return readStack(file instanceof URL ? fileURLToPath(file) : file, options);
}

/**
 * The text of a stack file that declares the same stack. It never holds a secret's value. It rejects
 * with an error that names every value which a file cannot express, such as `.map(fn)`.
 */
export async function formatStackFile(
  stack: Stack,
  options: FormatStackOptions = {},
): Promise<string> {
  checkOptionNames('formatStackFile', options, ['syntax', 'directory', 'envName']);
  return (await import('./write/write-stack.js')).writeStack(stack, options);
}
