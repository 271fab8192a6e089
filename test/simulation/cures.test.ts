import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { CURES, patched } from './cures.js';

describe('the patches that take guards out for npm run simulate:cures', () => {
  it('still fit the engine', () => {
    for (const patch of CURES.flatMap(({ patches }) => patches)) {
      const source = readFileSync(new URL(`../../${patch.file}`, import.meta.url), 'utf8');
      expect(patched(source, patch)).not.to.equal(source);
    }
  });
});
