import { isUtf8 } from 'node:buffer';
import { TrueupError } from '../../core/errors.js';
import { isPlainObject } from '../../core/objects.js';
import { printable } from '../../core/text.js';
import { specialOf, toPlain, type Plain } from '../../diff/display/plain.js';
import { isMasked } from '../../engine/outputs/resolve-output.js';
import { readOutputs } from '../../engine/read-outputs.js';
import { outputLines } from '../../report/output-text.js';
import { painter } from '../../report/style.js';
import { isContent } from '../../values/resource.js';
import type { Invocation } from '../command.js';
import { loadStackOrManifests, readOnlyRunOptions } from '../run-setup.js';

export async function run(invocation: Invocation): Promise<number> {
  const { args, flags, terminal } = invocation;
  const [name] = args;
  terminal.reserveStdout();
  const stack = await loadStackOrManifests(invocation);
  const { concurrency, timeout, drain, onEvent } = readOnlyRunOptions(invocation);
  const names = name === undefined ? undefined : [name];
  const live = await readOutputs(stack, { names, concurrency, timeout, drain, onEvent });

  if (name === undefined) {
    const outputs = { ...live.outputs };
    for (const [one, shown] of Object.entries(outputs))
      if (flags.showSecrets && isMasked(shown)) outputs[one] = toPlain(live.output(one));
    const lines = outputLines({ outputs }, painter(terminal.format));
    terminal.text(lines.join('\n') || `The stack ${live.stack} has no outputs.`);
    terminal.json({ stack: live.stack, outputs });
    return 0;
  }

  const real = live.output(name);
  // A script would take a mask for the value.
  if (isMasked(live.outputs[name]!) && !flags.showSecrets) {
    const what = specialOf(live.outputs[name]) === 'secret' ? 'is' : 'holds';
    throw new TrueupError('INVALID_OPTION', `The output ${name} ${what} a secret.`, {
      hint: 'To print it, pass --show-secrets.',
    });
  }
  const bytes = await bytesOf(real);
  if (bytes && !isUtf8(bytes) && !flags.json && !process.stdout.isTTY) {
    terminal.bytes(bytes);
    return 0;
  }
  const data = await toData(name, real);
  const text = typeof data === 'string' ? data.replace(/\n$/, '') : JSON.stringify(data, null, 2);
  terminal.text(process.stdout.isTTY ? printable(text, '\n\t') : text);
  terminal.json(data);
  return 0;
}

const bytesOf = async (value: unknown): Promise<Uint8Array | undefined> =>
  isContent(value) ? value.bytes() : value instanceof Uint8Array ? value : undefined;

/** The value as JSON data. Unlike in a plan, nothing stands in for a part of it. */
async function toData(name: string, value: unknown): Promise<Plain> {
  if (typeof value === 'string') return value;
  const bytes = await bytesOf(value);
  if (bytes && isUtf8(bytes)) return Buffer.from(bytes).toString();
  if (bytes) {
    throw new TrueupError('INVALID_OPTION', `The output ${name} holds bytes that are not text.`, {
      hint: 'Give them an output of their own, and redirect it to a file, without --json.',
    });
  }
  if (Array.isArray(value) || value instanceof Set)
    return Promise.all(Array.from(value as Iterable<unknown>, (item) => toData(name, item)));
  if (isPlainObject(value) || value instanceof Map) {
    const entries: Iterable<[unknown, unknown]> =
      value instanceof Map ? value : Object.entries(value);
    const parts: [string, Plain][] = [];
    for (const [key, part] of entries) parts.push([String(key), await toData(name, part)]);
    return Object.fromEntries(parts);
  }
  const plain = toPlain(value);
  return specialOf(plain) === undefined ? plain : ((plain as { value?: Plain }).value ?? plain);
}
