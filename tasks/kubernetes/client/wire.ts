// The bodies and headers of requests and responses.
import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import type { Json } from './plain-data.js';

/** The server reads an applied object as YAML, which refuses or folds these unless escaped. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

export const encode = (body: unknown): Buffer =>
  Buffer.from(
    JSON.stringify(body).replace(
      UNSAFE_IN_YAML,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    ),
  );

export async function readJson(response: IncomingMessage): Promise<Json | undefined> {
  const bytes = await buffer(response);
  const text = (
    response.headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes
  ).toString();
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

/** The texts of the `Warning` headers, which a gateway may have joined with commas. */
export const warningsIn = ({ headers }: IncomingMessage): string[] =>
  Array.from(
    // Node reads a header as Latin-1, and the server writes UTF-8.
    Buffer.from(headers.warning ?? '', 'latin1')
      .toString()
      .matchAll(/\b299 \S+ "((?:[^"\\]|\\.)*)"/g),
    ([, text]) => text!.replace(/\\(.)/g, '$1'),
  );
