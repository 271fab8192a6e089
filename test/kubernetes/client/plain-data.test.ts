import { expect } from 'chai';
import { UNKNOWN } from '../../../src/core/markers.js';
import { ABSENT, output, secret } from '../../../src/index.js';
import { merge } from '../../../tasks/kubernetes/client/plain-data.js';
import { ConfigMap } from '../../../tasks/kubernetes/index.js';

describe('merging plain data', () => {
  const task = ConfigMap.of('c');
  const values = { ABSENT, UNKNOWN, task, output: output(task, 'uid'), secret: secret('hunter2') };
  for (const [name, value] of Object.entries(values)) {
    it(`takes ${name} as one value, and not as an object to merge into`, () => {
      expect((merge({ a: { b: 1 } }, { a: value }) as any).a === value).to.equal(true);
    });
  }
});
