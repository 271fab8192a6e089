import { symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { plan } from '../../../src/index.js';
import { File, Host } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';

describe('files, directories and links', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const file = (props, path = '/f', options = {}) =>
    host.stack((s) => s.add(File, path, props, options));

  describe('under a root', () => {
    it('touch nothing outside it, whatever links say', async () => {
      const outside = scratch();
      symlinkSync(outside, host.at('/absolute'));
      symlinkSync(`../../../../..${outside}`, host.at('/relative'));
      await converge(host.stack((s) => [s.add(File, '/absolute/a'), s.add(File, '/relative/b')]));
      expect([tree(outside), tree(host.at(outside))]).to.deep.equal([[], ['a', 'b']]);
    });

    it('refuse a path that is relative or climbs', async () => {
      for (const path of ['f', '/a/../../f'])
        await failure(plan(file({}, path)), 'INVALID_VALUE', 'absolute path');
    });

    it('never take an unset or misspelt root for the whole machine', async () => {
      for (const options of [{ root: undefined }, { root: '' }, { rot: host.root }, host.root]) {
        await failure(() => new Host(options as any), 'INVALID_OPTION');
      }
    });
  });
});
