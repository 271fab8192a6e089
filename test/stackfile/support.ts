import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { defineTask, field, readStackFile, t, Task } from '../../src/index.js';
import { tableOf } from '../../src/core/field-table.js';
import { NO_RESOLVER, resolveExpected } from '../../src/values/resolve.js';
import { scratch } from '../support/scratch.js';

/** A task type with a field of every kind. */
export class Sample extends Task {
  level = 3;
  async find() {
    return undefined;
  }
  async apply() {}
  async delete() {}
}
defineTask(Sample, 'file.Sample', {
  text: t.string,
  level: t.integer,
  ratio: t.number,
  flag: t.boolean,
  size: t.enum([1, 'big', '2']),
  mode: t.fileMode,
  amount: t.quantity,
  body: t.resource,
  peer: t.ref(() => Sample),
  list: t.list(t.string),
  tags: t.map(t.string),
  ports: t.keyed('name', t.object({ name: field(t.string, { required: true }), port: t.integer })),
  odd: t.object({ constructor: t.string, toString: t.string, then: t.string } as any),
  spec: t.partialJson,
  any: field(),
  password: field(t.string, { secret: true }),
  id: field(t.string, { id: true }),
});

/** A new folder with these files. */
export function folder(files: Record<string, string | Buffer>) {
  const dir = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  return dir;
}

export const saved = (text: string | Buffer, name = 'stack.yaml') =>
  join(folder({ [name]: text }), name);

export const read = (text: string | Buffer, options = {}) => readStackFile(saved(text), options);

/** A stack of one `Sample`, whose fields start on line 6, column 7. */
export const sample = (...fields: string[]) =>
  `name: s\ntasks:\n  - type: file.Sample\n    name: a\n    fields:\n${fields.map((line) => `      ${line}\n`).join('')}`;

/** A task's values with its secrets opened, and where they were. */
export const resolved = (task): any =>
  resolveExpected(tableOf(task.constructor), task, NO_RESOLVER);

/** Each mistake as `line:column CODE detail hint`. */
export async function mistakes(work: Promise<unknown>): Promise<string[]> {
  const error = await work.then(
    () => expect.fail('it was accepted'),
    (thrown) => thrown,
  );
  expect(error.code, error.stack).to.be.a('string');
  return (error.errors.length > 0 ? error.errors : [error]).map(
    ({ site, code, detail, hint }) =>
      `${site?.line}:${site?.column} ${code} ${detail} ${hint ?? ''}`,
  );
}
