import { expect } from 'chai';
import { formatInventory, parseInventory } from '../../src/inventory/format.js';
import { failure } from '../support/expect.js';

describe('the format of an inventory', () => {
  const parse = (line: string) =>
    parseInventory('s', `{"format":1,"stack":"s","lines":1}\n${line}\n`, 'here');
  const put = (members: string) =>
    `{"put":[{"slot":1,"task":"a/b","type":"a","name":"b",${members}}]}`;

  const faults = [
    ['the line', '[]'],
    ['more', '{"more":1}'],
    ['constructor', '{"constructor":1}'],
    ['__proto__', '{"__proto__":{}}'],
    ['drop.1', '{"drop":[1,1.5]}'],
    ['owed', '{"owed":[]}'],
    ['owed.__proto__', '{"owed":{"__proto__":5}}'],
    ['modules.constructor', '{"modules":{"constructor":5}}'],
    ['targets.host.label', '{"targets":{"host":{"id":"x"}}}'],
    ['put.0.slot', '{"put":[{"task":"a/b","type":"a","name":"b"}]}'],
    ['put.0.protect', put('"protect":false')],
    ['put.0.paths.1', put('"paths":["a","b["]')],
    ['put.0.identity.vpc', put('"identity":{"vpc":null}')],
    ['put.0.identity.vpc.name', put('"identity":{"vpc":{"type":"a","name":1}}')],
  ];
  for (const [path, line] of faults) {
    it(`names the line and the path of a fault at ${path}`, () =>
      failure(() => parse(line), 'INVENTORY_DAMAGED', `line 2: ${path} is not`));
  }

  it('keeps keys named __proto__ and constructor as data', () => {
    const line = '{"owed":{"__proto__":["a"],"constructor":["b"]}}';
    const inventory = parse(line);
    expect([
      inventory.pendingRefreshes.get('__proto__'),
      inventory.pendingRefreshes.get('constructor'),
    ]).to.eql([['a'], ['b']]);
    expect(formatInventory('s', inventory)).to.include(line);
  });
});
