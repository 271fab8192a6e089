// What users stored with release 0.1. The fixtures never change: a later format gets a folder of its own.
import { cpSync } from 'node:fs';
import { expect } from 'chai';
import { parsePath } from '../../src/core/paths.js';
import { reviveTask } from '../../src/inventory/stored-tasks.js';
import { fingerprint, matchesFingerprint } from '../../src/index.js';
import { formatInventory, parseInventory } from '../../src/inventory/format.js';
import { identityOf } from '../../src/model/identity.js';
import { classOf, schemaOf } from '../../src/model/task-type.js';
import { project } from '../support/project.js';
import { stored, V1 } from '../support/stored.js';
import { fingerprinted } from './fixtures/v1/fingerprinted.js';

describe('version 1', () => {
  const env = { PIN: '2468-new' };
  function checkout() {
    const app = project({});
    cpSync(V1, app.dir, { recursive: true });
    return app;
  }

  it('of an inventory that a killed run left opens whole', () => {
    const entries = new Map();
    for (const line of stored('web.jsonl').trim().split('\n')) {
      const { put = [], drop = [] } = JSON.parse(line);
      for (const entry of put) entries.set(entry.slot, entry);
      for (const slot of drop) entries.delete(slot);
    }
    const inventory = parseInventory('web', stored('web.jsonl'), 'fixture');
    const again = parseInventory('web', formatInventory('web', inventory), 'copy');
    expect(again.entries).to.have.deep.members([...entries.values()]);
    expect([again.pendingRefreshes.size, again.targets.size, again.modules.size]).to.eql([1, 1, 1]);
  });

  it('of a stack file and that inventory still give the saved plan', async () => {
    const { stdout, stderr } = await checkout().trueup('plan stack.yaml --prune --json', env);
    const gist = ({ summary, steps }) => ({
      summary,
      steps: steps.map(({ task, action, changes }) => [
        task,
        action,
        changes.map(({ path, actual, expected }) => [path, actual, expected]),
      ]),
    });
    expect(gist(JSON.parse(stdout || '{}')), stderr).to.eql(gist(JSON.parse(stored('plan.json'))));
  });

  it('of a saved plan applies, and finishes what the killed run began', async () => {
    const app = checkout();
    const { code, stderr } = await app.trueup('apply stack.yaml --plan plan.json', env);
    expect(code, stderr).to.equal(0);
    expect(JSON.parse(app.read('depot.json'))).to.eql(JSON.parse(stored('depot-after.json')));
    expect((await app.trueup('plan stack.yaml --prune', env)).stdout).to.include('No changes');
  });

  for (const pack of ['host', 'kubernetes', 'aws']) {
    it(`of the ${pack} pack's entries still name the same objects and fields`, async () => {
      const text = stored(`${pack}.jsonl`);
      const { entries } = parseInventory(JSON.parse(text.split('\n')[0]!).stack, text, pack);
      expect(entries.length).to.be.above(5);
      for (const entry of entries) {
        const task = await reviveTask(entry, {
          declared: () => undefined,
          module: () => undefined,
        });
        expect(identityOf(task), entry.task).to.eql(entry.canonical ?? [entry.name]);
        const fields = schemaOf(classOf(task)).table.fields.map(({ name }) => name);
        const paths = [...(entry.paths ?? []), ...(entry.secrets ?? [])];
        expect(fields, entry.task).to.include.members(paths.map((path) => parsePath(path)[0]));
      }
    });
  }

  it('of a fingerprint still matches its task, and no other', () => {
    const hashes: Record<string, string> = JSON.parse(stored('fingerprints.json'));
    for (const task of fingerprinted) {
      const matching = Object.keys(hashes).filter((name) =>
        matchesFingerprint(task, hashes[name]!),
      );
      expect(matching, fingerprint(task)).to.eql([task.name]);
    }
  });
});
