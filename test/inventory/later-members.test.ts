import { expect } from 'chai';
import { apply } from '../../src/index.js';
import { Cloud, named } from '../support/cloud.js';
import { failure } from '../support/expect.js';

describe('an inventory', () => {
  let cloud: Cloud;
  beforeEach(() => void (cloud = new Cloud()));

  const addMembers = () => {
    const [header, tables, entry] = cloud.store
      .text!.trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    Object.assign(header, { later: 'header' });
    Object.assign(tables, { later: 'table' });
    Object.assign(tables.targets.cloud, { later: 'target' });
    Object.assign(entry.put[0], { later: 'entry', none: [] });
    cloud.store.text = [header, tables, entry].map((line) => `${JSON.stringify(line)}\n`).join('');
  };

  it('keeps the members that it does not know', async () => {
    await apply(cloud.stack(named('a')));
    addMembers();
    for (const value of ['1', '2']) await apply(cloud.stack(named('a', { value }), named(value)));
    expect(cloud.store.text!.match(/"later":"\w+"|"none":\[\]/g)).to.have.members([
      ...['header', 'table', 'target', 'entry'].map((where) => `"later":"${where}"`),
      '"none":[]',
    ]);
  });

  it('of format 1 can have none', async () => {
    await apply(cloud.stack(named('a')));
    addMembers();
    cloud.store.text = cloud.store.text!.replace('"format":2', '"format":1');
    await failure(apply(cloud.stack(named('a'))), 'INVENTORY_DAMAGED', 'later');
  });

  it('grows by a line, not by the whole list, for each trigger of a refresh', async () => {
    const bytesFor = async (count: number) => {
      cloud = new Cloud();
      await apply(
        cloud.stack((stack) => {
          const refreshOn = Array.from({ length: count }, (_, i) => named(`t${i}`)(stack));
          named('subscriber', {}, { refreshOn })(stack);
        }),
        { concurrency: 1 },
      );
      return cloud.store.bytes;
    };
    expect(await bytesFor(400)).to.be.below(4.5 * (await bytesFor(100)));
  });
});
