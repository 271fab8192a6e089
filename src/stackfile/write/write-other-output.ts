import { resolve } from 'node:path';
import { setKey, type Data } from '../../core/objects.js';
import type { Stack } from '../../model/stack.js';
import type { OtherOutput } from '../../values/output.js';
import { otherStackFiles } from '../format/components.js';
import { TEXT } from '../format/fields.js';
import { escapeText, withoutEmpty } from './written-data.js';

interface Writer {
  readonly options: { readonly directory?: string };
  refuse(what: string, hint: string): null;
  path(file: string): string;
  write(value: unknown, field: typeof TEXT, path: string): unknown;
}

/** An `$outputOf`. Only a stack that one has loaded is known by its file. */
export function writeOtherOutput(
  writer: Writer,
  { stack, output }: OtherOutput,
  path: string,
): unknown {
  const source = otherStackFiles.get(stack);
  if (!source) {
    const what = `${path} is an output of the stack ${(stack as Stack).name}, given in code`;
    return writer.refuse(what, 'Leave it out, and add an $outputOf to the file.');
  }
  const vars: Data = {};
  for (const { name, value, pathFrom } of source.vars) {
    if (pathFrom !== undefined && pathFrom !== resolve(writer.options.directory ?? '.')) {
      const what = `${path} gives the variable ${name} a path that starts at ${pathFrom}`;
      writer.refuse(what, 'Save the file in that folder, or make the path absolute.');
    }
    setKey(vars, name, writer.write(value, TEXT, `${path}.vars.${name}`));
  }
  const spell = (file: string): unknown => escapeText(writer.path(file));
  return {
    $outputOf: spell(source.file),
    output,
    ...withoutEmpty({ vars, varFiles: source.varFiles.map(spell) }),
  };
}
